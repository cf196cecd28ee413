# The fake DRadar server, model, provider and package mirrors: see hack/fakes/README.md.
ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS mirrors
# With an empty dpkg status, APT downloads every dependency, so the mirror is complete for any task image.
RUN mkdir -p /srv/mirrors/apt/partial \
 && apt-get update \
 && apt-get install --yes --no-install-recommends --download-only \
      --option Dir::State::status=/dev/null --option Dir::Cache::archives=/srv/mirrors/apt nodejs npm \
 && apt-get install --yes --no-install-recommends apt-utils jq nodejs npm patchelf
COPY images/fakes/mirrors.sh /
ARG CODEX_VERSION=latest
RUN bash /mirrors.sh /srv/mirrors "${CODEX_VERSION}"

# The base has no bytecode, and a read-only root cannot cache any. This layer is shared with the product's images.
FROM ${BASE} AS python
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'

FROM python AS build
COPY images/fakes/requirements.txt /
RUN pip install --no-cache-dir --target /opt/packages --requirement /requirements.txt

FROM python
ENV PYTHONPATH=/app:/opt/packages PYTHONUNBUFFERED=1
COPY --from=mirrors /srv/mirrors /srv/mirrors
COPY --from=build /opt/packages /opt/packages
COPY hack/fakes /app/fakes
RUN chmod -R a+rX /app
USER 65532:65532
ENTRYPOINT ["python3", "-m", "fakes"]
