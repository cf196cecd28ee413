# The DeepSeek Harness toolkit, for all four presets.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

RUN add-node

ARG DSH_VERSION=0.1.0-rc.8
# The day after DSH_VERSION was released. DSH fails to start with later dependencies that its version ranges allow.
ARG DEPENDENCIES_BEFORE=2026-08-20
# Bun installs DSH, because npm takes many minutes to resolve its peer dependencies.
RUN npm install --prefix /tmp/bun --no-audit --no-fund bun@1.3.14 \
 && cd /toolkit && echo '{}' > package.json \
 && age=$(($(date +%s) - $(date --utc --date "${DEPENDENCIES_BEFORE}" +%s))) \
 && /tmp/bun/node_modules/.bin/bun add --ignore-scripts --minimum-release-age "$age" "@deepseek-ai/dsh@${DSH_VERSION}"

# Native addons must load the toolkit's glibc. The RUNPATH of libvips overrides the toolkit's RPATH, and sharp
# selects its build by the task image's libc.
RUN cp /usr/lib/*/libutil.so.1 /usr/lib/*/libresolv.so.2 /toolkit/lib \
 && cd /toolkit/node_modules/@img && arch=$(node --print process.arch) \
 && patchelf --remove-rpath sharp-libvips-linux-*/lib/libvips-cpp.so.* \
 && rm -rf sharp-*linuxmusl-* && ln -s "sharp-linux-$arch" "sharp-linuxmusl-$arch"
# The minimal preset would start /bin/bash, which an image may lack.
RUN preset=/toolkit/node_modules/@deepseek-ai/dsh/config/agent-presets/minimal/agent.cordis.yml \
 && sed -i '/id: terminal-bash$/,/config:/s/^\( *\)config:$/&\n\1  shellPath: !!js process.env.SHELL/' "$preset" \
 && grep -q shellPath "$preset"
COPY images/dsh/one-task.* /toolkit/
RUN add-command dsh /dradar-toolkit/libexec/node /dradar-toolkit/node_modules/.bin/dsh

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
