"""A sidecar outlives an upgrade of the operator, so each side must accept the other's released messages."""

# ruff: noqa: F401, F811 (parameters name the imported fixtures)

import asyncio
import base64
import contextlib
import json
import zlib

from dradar_operator.campaigns.trial.gateway_client import UsageReport
from dradar_operator.campaigns.trial.relay_client import PhaseTraffic
from dradar_operator.controller.sandbox.client import JobResult, OutboxSnapshot
from dradar_operator.controller.sandbox.connections import SidecarRegistry
from dradar_operator.protocol.egress.tokens import derive_signing_key, issue_token, verify_token
from dradar_operator.protocol.mounts import INPUTS_DIR, OUTBOX_DIR, PRIVATE_DIR, TOKEN_DIR, TOOLS_DIR
from tests.golden.files import assert_contains, assert_round_trip, read_json
from tests.integration.sidecar.conftest import FakeTokenReviewApi, pod, shell, tls

VARIABLE_KEYS = {"startedAt", "startedMonotonic", "endedAt", "seconds", "port"}


async def send_requests(pod, exchanges, monkeypatch):
    """Send each exchange's request to the real sidecar, and return the exchanges with its replies."""
    (pod.directories.inputs / "input.txt").write_text("input\n")
    monkeypatch.setattr(f"{type(pod.handler).__module__}.BUSYBOX_SOURCE", pod.directories.inputs / "input.txt")
    (pod.directories.outbox / "logs").mkdir()
    (pod.directories.outbox / "logs/session.txt").write_text("the key is secret-value-0123456789\n")
    (pod.directories.outbox / "logs/link").symlink_to("session.txt")
    replayed = []
    for exchange in exchanges:
        result, data = await pod.sandbox.call(exchange["request"], exchange["payload"].encode())
        replayed.append(exchange | {"result": result, "data": data.decode()})
    return replayed


async def test_sidecar_answers_released_requests(pod, monkeypatch):
    exchanges = read_json("sidecar/exchanges.json")
    # `leftOut` maps a path to a sentence.
    assert_contains(await send_requests(pod, exchanges, monkeypatch), exchanges, VARIABLE_KEYS | {"link"})


def test_operator_parses_released_replies():
    results = {item["request"]["op"]: item["result"] for item in read_json("sidecar/exchanges.json")}
    assert_round_trip(OutboxSnapshot, results["snapshot"])
    assert_round_trip(UsageReport, results["meter"])
    assert_round_trip(dict[str, PhaseTraffic], results["traffic"])
    for record in results["records"].values():
        expected = {key: record[key] for key in ("argv", "ending", "exitCode", "seconds", "stdout", "stderr")}
        assert_contains(JobResult.model_validate(record).to_json(), expected)


async def test_operator_accepts_released_handshake_and_frames():
    frames = {name: bytes.fromhex(frame) for name, frame in read_json("sidecar/frames.json").items()}
    links = SidecarRegistry(FakeTokenReviewApi())
    async with asyncio.timeout(60), await asyncio.start_server(links.serve, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        with contextlib.closing(writer), contextlib.closing(links):
            writer.write(frames["handshake"])
            connection = await links.wait_for_connection("pod-uid")
            reply = asyncio.create_task(connection.call({"op": "records"}, b"request payload"))
            assert await reader.readexactly(len(frames["request"])) == frames["request"]
            writer.write(frames["reply"])
            assert (await reply, connection.container_id) == (({}, b"reply payload"), "container-id")


def test_mount_paths_are_unchanged():
    assert read_json("sidecar/mounts.json") == [TOOLS_DIR, OUTBOX_DIR, PRIVATE_DIR, INPUTS_DIR, TOKEN_DIR]


def test_released_egress_token_is_verified_and_issued_again():
    expected = read_json("sidecar/egress-token.json")
    key = derive_signing_key(expected["tlsKey"].encode())
    assert key.hex() == expected["derivedKey"]
    token = verify_token(key, expected["token"])

    assert_contains(decode_payload(issue_token(key, token.policy, token.expires_at)), decode_payload(expected["token"]))


def decode_payload(token):
    """The compressed bytes depend on the zlib implementation, so tokens are compared by payload."""
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(token.partition(".")[0] + "==")))
