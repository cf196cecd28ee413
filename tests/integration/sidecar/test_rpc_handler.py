"""The sidecar's file, note, command and probe requests, sent through the controller's client."""

import asyncio
import hashlib
import socket
import subprocess
import sys

import pytest
from pydantic import BaseModel

from dradar_operator.controller.sandbox.connections import SidecarError
from dradar_operator.protocol import mounts, rpc
from dradar_operator.sidecar.rpc import handler
from dradar_operator.sidecar.rpc.connection import ControllerConnection


class TextNote(BaseModel):
    text: str


async def test_snapshot_is_taken_once_across_restart(pod, monkeypatch):
    monkeypatch.setattr(mounts, "OUTBOX_DIR", str(pod.directories.outbox))
    original = pod.workdir / "an answer"
    original.write_text("first")
    copy_result, snapshot = await pod.sandbox.export_paths("logs", [str(original), "/absent"])
    (pod.directories.outbox / "logs/an answer").write_text("second")
    await pod.restart_sidecar()
    assert await pod.sandbox.export_paths("logs", [str(original)]) == (copy_result, snapshot)
    assert copy_result.ok
    assert [await pod.sandbox.read_file(file, "TooLarge") for file in snapshot.files] == [b"first"]


async def test_output_is_redacted_during_and_after_job(pod):
    await pod.sandbox.add_redactions(["sk-secret"])
    job = pod.start_shell_job("job", "printf 'key sk-se'; until [ -e go ]; do sleep 0.01; done; printf cret")
    stored_file = pod.directories.private / "keep/jobs/job.stdout"
    await pod.wait_until(lambda: stored_file.exists() and stored_file.stat().st_size)
    assert await pod.sandbox.read_chunk("jobs/job.stdout", 0, growing=True) == b"key "
    (pod.workdir / "go").touch()
    assert (await pod.read_stdout(await job), (await job).stdout.masked) == (b"key *********", True)
    assert not await pod.sandbox.is_job_running("job")


async def test_read_rejects_path_outside_output_store(pod):
    await pod.start_shell_job("job", "true")
    for path in ("../journal/container", str(pod.directories.private / "journal/container")):
        with pytest.raises(SidecarError, match="expected a relative path"):
            await pod.sandbox.read_chunk(path, 0)


async def test_note_keeps_first_value(pod):
    texts = iter(["first", "second"])

    async def compute_note():
        return TextNote(text=next(texts))

    assert await pod.sandbox.get_memoized("note", TextNote) is None
    assert [(await pod.sandbox.memoize("note", TextNote, compute_note)).text for _ in range(2)] == ["first", "first"]


async def test_private_file_is_not_on_tools_volume(pod):
    await pod.sandbox.put_file("a/key", b"key", private=True)
    assert (pod.directories.private / "a/key").stat().st_mode & 0o777 == 0o600
    assert not (pod.directories.tools / "a").exists()


async def test_oversized_request_fails_without_retry(pod):
    with pytest.raises(SidecarError, match="larger than"):
        await pod.sandbox.put_file("large", bytes(rpc.MAX_FRAME_BYTES))


async def test_input_is_imported_only_with_expected_size_and_digest(pod):
    arguments = ("inputs.tar", "package", 5, hashlib.sha256(b"right").hexdigest())
    with pytest.raises(SidecarError, match="package: no such file"):
        await pod.sandbox.import_input(*arguments)
    for content, actual in ((b"wrong", f"SHA-256 {hashlib.sha256(b'wrong').hexdigest()}"), (b"too long", "8 bytes")):
        (pod.directories.inputs / "package").write_bytes(content)
        with pytest.raises(SidecarError, match=f"package: expected 5 bytes with SHA-256 {arguments[-1]}, got {actual}"):
            await pod.sandbox.import_input(*arguments)
        assert not (pod.directories.tools / "inputs.tar").exists()
    (pod.directories.inputs / "package").write_text("right")
    await pod.sandbox.import_input(*arguments)
    assert (pod.directories.tools / "inputs.tar").read_text() == "right"


async def test_local_command_runs_once_and_times_out(pod):
    argv = ["sh", "-c", 'echo "$WORD" >>runs; cat runs']
    for word in ("first", "second"):
        assert (await pod.sandbox.run_in_sidecar("local", argv, {"WORD": word}, 20))["stdout"] == "first\n"
    assert (await pod.sandbox.run_in_sidecar("slow", ["sleep", "20"], {}, 0.01))["exitCode"] is None


async def test_probe_result_is_not_cached(pod):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        assert await pod.sandbox.can_reach(*address)
    assert not await pod.sandbox.can_reach(*address)


async def test_probe_reports_dns_failure_as_error(pod, monkeypatch):
    def fail_lookup(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    with pytest.raises(SidecarError, match="not known"):
        await pod.sandbox.can_reach("localhost", 1)


def test_sidecar_imports_only_standard_library_and_protocol(pytestconfig):
    code = "import sys; sys.path.append(sys.argv[1]); import dradar_operator.sidecar.main; print(*sys.modules)"
    command = [sys.executable, "-I", "-S", "-c", code, pytestconfig.rootpath / "operator"]
    modules = subprocess.check_output(command, text=True).split()
    non_stdlib_modules = {name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names}
    external_modules = {
        name
        for name in non_stdlib_modules
        if not name.startswith(("dradar_operator.sidecar", "dradar_operator.protocol", "_"))
    }
    assert external_modules == {"dradar_operator"}
    assert [name for name in modules if ".sidecar.gateway" in name or ".sidecar.relay" in name] == []


async def test_busybox_is_installed_on_tools_volume(pod, monkeypatch):
    monkeypatch.setattr(handler, "BUSYBOX_SOURCE", pod.workdir / "original")
    handler.BUSYBOX_SOURCE.write_text("program")
    for _ in range(2):
        await pod.send_request("equip")
    copy = pod.directories.tools / mounts.BUSYBOX_FILE
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == ("program", 0o755)


async def test_handler_implements_every_capability(pod):
    payload_operations = {"run", "put", "read"}
    assert payload_operations | pod.handler._operations.keys() == rpc.CAPABILITIES


async def test_unknown_operation_is_rejected_by_name(pod):
    with pytest.raises(ValueError, match="got 'compose'"):
        await pod.send_request("compose")


async def test_handshake_lists_capabilities(pod, tls, tmp_path):
    handshake = asyncio.get_running_loop().create_future()

    async def read_handshake(reader, writer):
        handshake.set_result((await rpc.read_frame(reader, rpc.MAX_HANDSHAKE_BYTES))[0])
        writer.transport.abort()
        server.close()

    async with await asyncio.start_server(read_handshake, "127.0.0.1", 0, ssl=tls.server_context) as server:
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        task = asyncio.create_task(
            ControllerConnection(pod.handler, address, tls.ca_pem, tmp_path / "token").serve_forever()
        )
        assert await handshake == {
            "protocol": 1,
            "token": "pod-uid",
            "container": await pod.sandbox.get_container_id(),
            "capabilities": sorted(rpc.CAPABILITIES),
        }
        task.cancel()
        await asyncio.wait([task])
