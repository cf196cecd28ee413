"""Builds the Kubernetes objects that run the fakes in a cluster."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import trustme

from fakes.canonical import Json, compute_sha256

SERVICE_NAME = "fakes"
HTTPS_PORT, HTTP_PORT = 8443, 8080
CONFIG_DIR, TLS_DIR = Path("/etc/fakes/config"), Path("/etc/fakes/tls")

_LABELS = {"app.kubernetes.io/name": SERVICE_NAME}
_PORTS = {"https": HTTPS_PORT, "http": HTTP_PORT}


@dataclass(frozen=True)
class FakeManifests:
    objects: list[Json]
    ca_pem: str
    api_url: str
    site_url: str
    model_url: str
    npm_url: str
    node_url: str
    apt_url: str


def build_manifests(
    namespace: str, image: str, task_images: Mapping[str, str], config_digests: Mapping[str, str] | None = None
) -> FakeManifests:
    """Return the objects, the CA certificate and the URLs of the fakes in `namespace`.

    `task_images` maps `full`, and optionally `no-node` and `no-roots`, to references with a digest.
    `config_digests` maps those digests to the images' config digests, where they are known.
    """
    host = f"{SERVICE_NAME}.{namespace}.svc"
    https_url, http_url = f"https://{host}:{HTTPS_PORT}", f"http://{host}:{HTTP_PORT}"
    authority = trustme.CA()
    ca_pem = authority.cert_pem.bytes().decode()
    certificate = authority.issue_cert(host, f"{host}.cluster.local", SERVICE_NAME, "localhost", "127.0.0.1")
    images = {"task_images": dict(task_images), "config_digests": dict(config_digests or {})}
    catalog_json = json.dumps({"origin": https_url, "ca_pem": ca_pem, **images})

    def build_resource(api_version: str, kind: str, **body: object) -> Json:
        metadata = {"name": SERVICE_NAME, "namespace": namespace, "labels": dict(_LABELS)}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    key_pair = {
        "tls.crt": certificate.cert_chain_pems[0].bytes().decode(),
        "tls.key": certificate.private_key_pem.bytes().decode(),
    }
    ports = [{"name": name, "port": port} for name, port in _PORTS.items()]
    objects = [
        build_resource("v1", "Secret", type="kubernetes.io/tls", stringData=key_pair),
        build_resource("v1", "ConfigMap", data={"catalog.json": catalog_json}),
        build_resource("v1", "Service", spec={"selector": dict(_LABELS), "ports": ports}),
        build_resource(
            "apps/v1", "Deployment", spec=_build_deployment_spec(image, compute_sha256(catalog_json.encode()))
        ),
    ]
    return FakeManifests(
        objects,
        ca_pem,
        api_url=https_url,
        site_url=https_url,
        model_url=f"{http_url}/v1",
        npm_url=f"{http_url}/npm/",
        node_url=f"{http_url}/node",
        apt_url=f"{http_url}/apt",
    )


def _build_deployment_spec(image: str, config_digest: str) -> Json:
    container = {
        "name": SERVICE_NAME,
        "image": image,
        "ports": [{"name": name, "containerPort": port} for name, port in _PORTS.items()],
        "readinessProbe": {
            "httpGet": {"path": "/control/ready", "port": "http"},
            "periodSeconds": 1,
            "timeoutSeconds": 5,
            "failureThreshold": 30,  # the Pod must stay ready on an overloaded test machine
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "config", "mountPath": str(CONFIG_DIR)},
            {"name": "tls", "mountPath": str(TLS_DIR)},
            {"name": "uploads", "mountPath": "/tmp"},
        ],
    }
    return {
        "strategy": {"type": "Recreate"},  # the state is in memory, so only one Pod may run
        "selector": {"matchLabels": dict(_LABELS)},
        "template": {
            # The annotation restarts the Pod when the configuration, including the CA, changes.
            "metadata": {"labels": dict(_LABELS), "annotations": {"checksum/config": config_digest}},
            "spec": {
                "automountServiceAccountToken": False,
                "terminationGracePeriodSeconds": 2,
                "containers": [container],
                "volumes": [
                    {"name": "config", "configMap": {"name": SERVICE_NAME}},
                    {"name": "tls", "secret": {"secretName": SERVICE_NAME}},
                    {"name": "uploads", "emptyDir": {}},
                ],
            },
        },
    }
