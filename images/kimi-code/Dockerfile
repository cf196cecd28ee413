# The Kimi Code toolkit.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

RUN add-node

ARG KIMI_CODE_VERSION=0.37.0
# The optional packages and dist-web are omitted, because only the interactive interfaces use them.
RUN npm_config_omit=optional add-package "@moonshot-ai/kimi-code@${KIMI_CODE_VERSION}" \
 && rm -r /toolkit/node_modules/@moonshot-ai/kimi-code/dist-web \
 && add-command kimi /dradar-toolkit/libexec/node /dradar-toolkit/node_modules/.bin/kimi

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
