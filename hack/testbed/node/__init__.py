"""A real single-node Kubernetes cluster for Linux machines without Docker.

`provider` runs on the host. It starts `init` as PID 1 of new Linux namespaces, and `init` starts the daemons.
"""
