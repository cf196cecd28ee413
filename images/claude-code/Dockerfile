# The Claude Code toolkit.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

ARG CLAUDE_CODE_VERSION=2.1.237
RUN add-package "@anthropic-ai/claude-code-linux-ARCH@${CLAUDE_CODE_VERSION}" \
 && add-program /toolkit/node_modules/@anthropic-ai/claude-code-linux-*/claude /toolkit/libexec/claude \
 && add-command claude /dradar-toolkit/libexec/claude

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
