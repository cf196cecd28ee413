# The Oh My Pi toolkit.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

ARG BUN_VERSION=1.3.14
ARG OH_MY_PI_VERSION=17.3.5
# The CLI is a bundle, so large unused packages are removed. The baseline native addon runs on every CPU.
RUN add-package "bun@${BUN_VERSION}" "@oh-my-pi/pi-coding-agent@${OH_MY_PI_VERSION}" \
 && cd /toolkit/node_modules \
 && rm -rf @huggingface onnxruntime-* sherpa-onnx-* lucide-react @opentelemetry @img @oh-my-pi/*/*-modern.node \
 && add-program "$(ls -d "$PWD"/@oven/bun-linux-*/bin/bun | grep -v musl | tail -n 1)" /toolkit/libexec/bun \
      @oh-my-pi/pi-natives-linux-*/*.node \
 && rm -r @oven bun \
 && add-command omp /dradar-toolkit/libexec/bun /dradar-toolkit/node_modules/.bin/omp

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
