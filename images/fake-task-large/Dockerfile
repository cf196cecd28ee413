# For hack/bench: 2 GB of random data. Each build with --fresh produces a layer that no node has cached.
ARG BASE=debian:bookworm-slim

FROM ${BASE}
RUN mkdir /padding && head --bytes=2000000000 /dev/urandom | split --bytes=1000000 - /padding/
