# The Hermes toolkit. It uses Debian's Python, because Hermes does not support Python 3.14 or later.
ARG BASE=debian:bookworm-slim

# These steps are identical in every toolkit that uses images/toolkit, so the builder caches them once.
FROM ${BASE} AS download
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates npm
COPY images/toolkit/ /usr/local/bin/
RUN prepare-toolkit

ARG HERMES_VERSION=0.19.0
# The wheels link against libgcc and glibc's compatibility libraries, which add-program does not find from Python.
# Copying the toolkit changes modification times, so the bytecode uses unchecked hashes instead.
RUN add-program /usr/bin/python3 /toolkit/python/bin/python3 /usr/lib/python3.*/lib-dynload/*.so \
 && for name in gcc_s.so.1 dl.so.2 pthread.so.0 rt.so.1; do cp /usr/lib/*/lib$name /toolkit/lib || exit; done \
 && mkdir /toolkit/python/lib && cp -RL /usr/lib/python3.* /toolkit/python/lib \
 && pip install --no-cache-dir --no-compile --root-user-action ignore \
      --target /toolkit/python/lib/python3/dist-packages "hermes-agent==${HERMES_VERSION}" \
 && python3 -m compileall -f -q -j 0 --invalidation-mode unchecked-hash /toolkit/python/lib \
 && add-command hermes /dradar-toolkit/python/bin/python3 -I -m hermes_cli.main

FROM ${BASE}
COPY --from=download /toolkit /toolkit
USER 65532:65532
CMD ["cp", "-R", "/toolkit/.", "/dradar-toolkit"]
