ARG BASE=python:3.14-slim-bookworm

# The base image has no bytecode, and Python cannot cache any on a read-only root filesystem.
# This layer is identical in all the Python images, so a node stores it once.
FROM ${BASE} AS python
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'

FROM python
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
COPY images/operator/requirements.txt /app/
RUN pip install --no-cache-dir --no-deps --requirement /app/requirements.txt
# An editable install of the empty package provides the entry points and the version. The code is copied last,
# so that a change to it rebuilds and ships only two small layers.
COPY pyproject.toml LICENSE /app/
RUN mkdir -p /app/operator/dradar_operator \
 && touch /app/README.md /app/operator/dradar_operator/__init__.py \
 && pip install --no-cache-dir --no-deps --editable /app \
 && pip check
COPY operator/dradar_operator /app/operator/dradar_operator
RUN python3 -m compileall -q /app/operator && chmod -R a+rX /app
# Without this limit, glibc keeps a separate malloc arena for each thread that has read a file.
ENV MALLOC_ARENA_MAX=1
USER 65532:65532
ENTRYPOINT ["dradar-operator"]
