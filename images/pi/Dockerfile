# The Pi toolkit.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

RUN add-node

ARG PI_VERSION=0.84.2
# Pi's find tool is fd, which it would otherwise download.
RUN apt-get install --yes --no-install-recommends fd-find \
 && add-program /usr/bin/fdfind /toolkit/last-resort/fd \
 && add-package "@earendil-works/pi-coding-agent@${PI_VERSION}" \
 && add-command pi /dradar-toolkit/libexec/node /dradar-toolkit/node_modules/.bin/pi

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
