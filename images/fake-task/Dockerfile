# Images for the fake DRadar tasks: `full`, `no-node` (without Node) and `no-roots` (also without CA certificates).
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS tools
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git python3 \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS roots
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/*

FROM roots AS node
RUN apt-get update \
 && apt-get install --yes --no-install-recommends nodejs npm \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS files
COPY hack/fakes/canonical.py hack/fakes/filesystem.py hack/fakes/libraries.py \
     hack/fakes/repository.py /source/fakes/
RUN cd /source && python3 -m fakes.filesystem /files && tar --create --file /files.tar --directory /files .

FROM tools AS no-roots
COPY --from=files /files.tar /
# The files are in an archive because not every image builder's COPY preserves owners.
RUN tar --extract --file /files.tar --directory / && rm /files.tar

FROM roots AS no-node
COPY --from=files /files.tar /
# The test cluster has no internet access, so the fake mirror is APT's only source.
ARG APT_MIRROR=http://fakes:8080/apt
RUN tar --extract --file /files.tar --directory / && rm /files.tar \
 && rm -f /etc/apt/sources.list.d/* \
 && echo "deb [trusted=yes] ${APT_MIRROR} ./" > /etc/apt/sources.list

FROM node AS full
COPY --from=files /files.tar /
RUN tar --extract --file /files.tar --directory / && rm /files.tar
