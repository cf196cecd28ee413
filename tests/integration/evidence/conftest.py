"""Runs a real SeaweedFS on loopback, installed from conda-forge on first use."""

import contextlib
import json
import os
import socket
import subprocess

import pytest
import trustme
from obstore.exceptions import BaseError
from obstore.store import S3Store

from testbed.packages import ensure_seaweedfs
from testbed.process import get_last_lines, wait_until

HOST = "127.0.0.1"
KEY_ID, SECRET = "test-key-id", "test-secret-key"
NO_RETRY = {"max_retries": 0}
PORT_FLAGS = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]


def find_free_ports(names):
    with contextlib.ExitStack() as stack:
        return {name: stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for name in names}


@pytest.fixture(scope="module")
def s3_credentials(seaweedfs_binary):
    """Set explicit keys, so that obstore uses neither the user's keys nor a metadata service.

    Depends on `seaweedfs_binary`, because its download may need the proxy variables that this fixture removes.
    """
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield


@pytest.fixture(scope="session")
def seaweedfs_binary():
    return ensure_seaweedfs()


@pytest.fixture(scope="module")
def ports():
    return find_free_ports([*PORT_FLAGS, "s3.port.https"])


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def endpoint(seaweedfs_binary, s3_credentials, ports, authority, tmp_path_factory):
    """The server's URL. It has the bucket `evidence`, and the test keys cannot create another."""
    data_directory = tmp_path_factory.mktemp("seaweedfs")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(data_directory / "tls.pem")
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identities = [
        {"name": "operator", "credentials": keys, "actions": ["Read", "Write", "List"]},
        {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": "admin"}], "actions": ["Admin"]},
    ]
    (data_directory / "s3.json").write_text(json.dumps({"identities": identities}))
    flags = ports | {
        "ip": HOST,
        "ip.bind": HOST,
        "dir": data_directory,
        "s3": "true",
        "s3.cert.file": "tls.pem",
        "s3.key.file": "tls.pem",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1000,
        "volume.max": 50,
        "volume.minFreeSpace": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    url = f"http://{HOST}:{ports['s3.port']}"
    with (data_directory / "log").open("w") as log:
        command = [seaweedfs_binary, "server", *(f"-{name}={value}" for name, value in flags.items())]
        server = subprocess.Popen(command, cwd=data_directory, stdout=log, stderr=log)

    def is_ready():
        assert server.poll() is None, get_last_lines((data_directory / "log").read_text())
        keys = {"access_key_id": "admin", "secret_access_key": "admin"}
        admin = S3Store("evidence", endpoint=url, client_options={"allow_http": True}, retry_config=NO_RETRY, **keys)
        with contextlib.suppress(BaseError, OSError):
            # An admin's first write creates the bucket.
            return admin.put("ready", b"ready")

    try:
        wait_until(is_ready, "SeaweedFS to accept a write", 60)
        yield url
    finally:
        server.kill()
        server.wait()
