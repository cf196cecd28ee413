"""The operator with external services: an S3 store and an HTTPS proxy."""

import json
import subprocess

import pytest

from testbed.installation import FAKES_NAMESPACE
from testbed.packages import ensure_seaweedfs
from testbed.process import wait_until

PROXY_SCRIPT = """
import asyncio
async def copy_stream(source, sink):
    while data := await source.read(65536):
        sink.write(data)
    sink.close()
async def handle_connect(reader, writer):
    target = (await reader.readuntil(b"\\r\\n\\r\\n")).split()[1].decode()
    print(target, flush=True)
    upstream_reader, upstream_writer = await asyncio.open_connection(*target.split(":"))
    writer.write(b"HTTP/1.1 200 OK\\r\\n\\r\\n")
    await asyncio.gather(copy_stream(reader, upstream_writer), copy_stream(upstream_reader, writer))
async def main():
    await (await asyncio.start_server(handle_connect, port=3128)).serve_forever()
asyncio.run(main())
"""


@pytest.fixture
def service_host(create_user):
    return create_user()


@pytest.mark.thorough
@pytest.mark.exclusive
def test_operator_uses_https_proxy_for_dradar_but_not_api_server(user, service_host, installation, upgrade_chart):
    address = service_host.start_pod("proxy", installation.values["images"]["sidecar"], ["python3", "-c", PROXY_SCRIPT])
    upgrade_chart(operator={"env": {"HTTPS_PROXY": f"http://{address}:3128"}})
    user.apply_run()
    assert user.wait_for_run()[0]["score"] == 1
    assert set(service_host.run_kubectl("logs", "proxy").stdout.split()) == {f"fakes.{FAKES_NAMESPACE}.svc:8443"}


@pytest.mark.thorough
@pytest.mark.exclusive
def test_evidence_is_stored_in_s3(user, service_host, admin, installation, upgrade_chart, download_evidence):
    keys = {"AWS_ACCESS_KEY_ID": "key-id", "AWS_SECRET_ACCESS_KEY": "secret-key"}
    identity = {
        "name": "operator",
        "credentials": [{"accessKey": "key-id", "secretKey": "secret-key"}],
        "actions": ["Admin"],
    }
    flags = "-dir=. -ip=127.0.0.1 -ip.bind=0.0.0.0 -s3 -s3.config=s3.json -master.peers=none -master.telemetry=false"
    flags += " -volume.max=50 -master.volumeSizeLimitMB=100"
    script = f"""cd /tmp; echo '{json.dumps({"identities": [identity]})}' >s3.json
        until [ -x weed ]; do sleep 0.1; done; exec ./weed server {flags}"""
    address = service_host.start_pod("s3", installation.values["images"]["sidecar"], ["sh", "-c", script])
    copy = [
        "kubectl",
        "exec",
        "-i",
        "-n",
        service_host.namespace,
        "s3",
        "--",
        "sh",
        "-c",
        "cat >/tmp/weed && chmod +x /tmp/weed",
    ]
    with ensure_seaweedfs().open("rb") as program:
        subprocess.run(copy, stdin=program, env=service_host.cluster.env, check=True)
    weed_shell = ("exec", "-i", "s3", "--", "/tmp/weed", "shell", "-master=127.0.0.1:9333", "-filer=127.0.0.1:8888")
    wait_until(lambda: "Start Seaweed S3 API Server" in service_host.run_kubectl("logs", "s3").stdout, "the S3 server")
    service_host.run_kubectl(*weed_shell, input="s3.bucket.create -name evidence\n")

    admin.set_secret("s3", keys)
    upgrade_chart(
        evidence={"s3": {"bucket": "evidence", "endpoint": f"http://{address}:8333", "credentialsSecret": "s3"}}
    )
    user.apply_run()
    assert user.wait_for_run()[0]["score"] == 1
    assert (download_evidence(user, "r-1") / "packed-1/bundle-1").is_file()
    path = user.get_object("drun/r")["status"]["evidence"]["path"]
    assert (
        "bundle-1"
        in service_host.run_kubectl(*weed_shell, input=f"fs.ls /buckets/evidence/{path}/tasks/r-1/packed-1\n").stdout
    )
