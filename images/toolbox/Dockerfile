ARG BASE=python:3.14-slim-bookworm

# The base image has no bytecode, and Python cannot cache any on a read-only root filesystem.
# This layer is identical in all the Python images, so a node stores it once.
FROM ${BASE} AS python
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'

FROM python
# The plain squid package is built with GnuTLS, and crashes on a request for an https:// URL.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git squid-openssl \
 && rm -rf /var/lib/apt/lists/*
COPY images/operator/requirements.txt /app/
# The symlink makes the package importable regardless of a job's PYTHONPATH.
RUN pip install --no-cache-dir --root-user-action ignore --constraint /app/requirements.txt httpx \
 && ln -s /app/dradar_operator "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')/"
COPY operator/dradar_operator/__init__.py /app/dradar_operator/
COPY operator/dradar_operator/protocol /app/dradar_operator/protocol
COPY operator/dradar_operator/egress /app/dradar_operator/egress
COPY operator/dradar_operator/toolbox /app/dradar_operator/toolbox
RUN python3 -m compileall -q /app && chmod -R a+rX /app
USER 65532:65532
