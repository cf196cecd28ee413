# The sample project of hack/fakes/projects.py. Its Git history contains the fix of every bug.
ARG BASE=debian:bookworm-slim

# Identical to the first stage of images/fake-task, so that the two images share the layer.
FROM ${BASE} AS tools
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git python3 \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS files
COPY hack/fakes/projects.py /source/
RUN python3 /source/projects.py /app

FROM tools
RUN apt-get update \
 && apt-get install --yes --no-install-recommends python3-pip \
 && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED
COPY --from=files /app /app
WORKDIR /app
