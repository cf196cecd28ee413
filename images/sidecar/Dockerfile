ARG BASE=python:3.14-slim-bookworm

# The base image has no bytecode, and Python cannot cache any on a read-only root filesystem.
# This layer is identical in all the Python images, so a node stores it once.
FROM ${BASE} AS python
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'

FROM python
RUN apt-get update \
 && apt-get install --yes --no-install-recommends busybox-static openssl \
 && rm -rf /var/lib/apt/lists/*
COPY images/operator/requirements.txt images/sidecar/sitecustomize.py /app/
# The packages are linked into the standard library because `python3 -I -S` searches no other directory.
RUN pip install --no-cache-dir --root-user-action ignore --target /app --constraint /app/requirements.txt h11 \
 && ln -s /app/dradar_operator /app/h11 /app/sitecustomize.py \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')/"
COPY operator/dradar_operator/__init__.py /app/dradar_operator/
COPY operator/dradar_operator/protocol /app/dradar_operator/protocol
COPY operator/dradar_operator/sidecar /app/dradar_operator/sidecar
RUN python3 -m compileall -q /app && chmod -R a+rX /app
USER 65532:65532
ENTRYPOINT ["python3", "-I", "-S", "-m", "dradar_operator.sidecar"]
