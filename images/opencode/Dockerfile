# The OpenCode toolkit.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

ARG OPENCODE_VERSION=1.18.19
COPY images/opencode/bash /toolkit/shell/
# OpenCode installs a package from npm into its configuration directory, unless that is read-only.
RUN mkdir -p /toolkit/config/opencode && touch /toolkit/config/opencode/.gitignore \
 && add-package "opencode-linux-ARCH@${OPENCODE_VERSION}" \
 && add-program /toolkit/node_modules/opencode-linux-*/bin/opencode /toolkit/libexec/opencode \
 && add-command opencode /dradar-toolkit/libexec/opencode

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
