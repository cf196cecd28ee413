# Task images with only BusyBox and musl: no glibc, Bash, Python or Node. `unprivileged` does not start as root.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS files
RUN apt-get update && apt-get install --yes --no-install-recommends busybox-static musl
RUN mkdir -p /bare/bin /bare/lib /bare/etc /bare/app /bare/root /bare/home/ada /bare/tmp \
 && cp /bin/busybox /bare/bin/ && cp -L /lib/ld-musl-* /bare/lib/ \
 && for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "/bare/bin/$applet"; done \
 && printf '%s\n' root:x:0:0::/root:/bin/sh ada:x:1000:1000::/home/ada:/bin/sh > /bare/etc/passwd \
 && printf '%s\n' root:x:0: ada:x:1000: staff:x:50:ada > /bare/etc/group \
 && chmod 1777 /bare/tmp /bare/app /bare/home/ada

FROM scratch AS plain
COPY --from=files /bare /
ENV PATH=/bin
WORKDIR /app

FROM plain AS unprivileged
USER ada
WORKDIR /home/ada
