# The Codex toolkit: static binaries that an init container copies into a task's Pod.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
ARG CODEX_VERSION=latest
# Only the voice resources are removed: without its code-mode host binary, Codex runs no command but exits with 0.
RUN npm install --prefix /tmp/npm --cache /tmp/npm/cache --ignore-scripts --no-audit --no-fund \
      "@openai/codex@${CODEX_VERSION}" \
 && mv /tmp/npm/node_modules/@openai/codex-linux-*/vendor/*-linux-musl /toolkit \
 && rm -rf /tmp/npm /toolkit/codex-resources/voice \
 && chmod -R a+rX /toolkit \
 && /toolkit/bin/codex --version

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
