"""Tests of the fake helper's commands, each run as a subprocess."""

import json
import stat

import pytest

from fakes.helper_runner import HelperCommandError, HelperRunner, extract_archive


async def get_error_code(command):
    with pytest.raises(HelperCommandError) as failure:
        await command
    return failure.value.error["code"]


async def test_verify_tools_detects_modified_file(helper_runner):
    await helper_runner.prepare_task()
    assert (await helper_runner.run_template("verify_tools"))["verified"]
    assert (
        await get_error_code(helper_runner.run_template("verify_tools", MANIFEST_SHA256="0" * 64))
        == "manifest_mismatch"
    )
    (helper_runner.helper_directory / "tasks.json").write_text("{}")
    assert await get_error_code(helper_runner.run_template("verify_tools")) == "tool_changed"


async def test_prepare_ca_requires_system_roots_and_new_output_directory(fake_services, helper_runner):
    fake_services.state.update_settings(api_variant="nested")
    await helper_runner.prepare_task()
    assert (await helper_runner.run_template("prepare_ca"))["ready_for_model_start"]
    assert await get_error_code(helper_runner.run_template("prepare_ca")) == "output_exists"

    helper_runner.environment["SSL_CERT_FILE"] = "/elsewhere.pem"
    output = helper_runner.directory / "again"
    assert (
        await get_error_code(helper_runner.run_template("prepare_ca", CA_OUTPUT_DIR=output)) == "certificate_override"
    )
    assert not json.loads((output / "CA_PREFLIGHT.json").read_text())["ready_for_model_start"]


async def test_only_separate_ca_helper_has_prepare_ca(fake_services, helper_runner):
    fake_services.state.update_settings(api_variant="angle")
    await helper_runner.prepare_task()
    with pytest.raises(HelperCommandError, match="invalid choice"):
        await helper_runner.run_template("prepare_ca")

    helper = helper_runner.recommendation["ca_preflight"]["helper"]
    extract_archive(await helper_runner.download(helper["url"]), helper_runner.helper_directory)
    receipt = await helper_runner.run_helper(
        "prepare-ca",
        f"--manifest-sha256={helper['manifest_sha256']}",
        f"--task-contract-sha256={helper_runner.task.contract_sha256}",
        "--project-dir=/app",
        f"--output={helper_runner.directory}/ca",
    )
    assert receipt["ready_for_model_start"]


async def test_capture_checks_preconditions(helper_runner):
    await helper_runner.prepare_task()
    flags = ("root", "auth-bindings", "auth-bindings-sha256", "recommendation", "output")
    assert (
        await get_error_code(helper_runner.run_helper("capture", *(f"--{flag}=x" for flag in flags)))
        == "exit_unconfirmed"
    )
    assert (
        await get_error_code(helper_runner.run_template("capture", CAPTURE_DIR=helper_runner.project_directory / "out"))
        == "inside_answer_root"
    )
    assert (
        await get_error_code(helper_runner.run_template("capture", AUTH_BINDINGS_SHA256="0" * 64))
        == "bindings_mismatch"
    )
    assert (
        await get_error_code(helper_runner.run_template("capture", TASK_ROOT=helper_runner.directory)) == "root_changed"
    )
    helper_runner.write_json("refreshed.json", {}).replace(helper_runner.credential_path)
    assert await get_error_code(helper_runner.run_template("capture")) == "auth_source_changed"


async def test_capture_and_pack_exclude_only_bound_credentials(fake_services, tmp_path):
    fake_services.state.update_settings(recommend=["tb-nested"])
    helper_runner = HelperRunner(fake_services, tmp_path, "tb4")
    await helper_runner.prepare_task()
    await helper_runner.solve_task()
    (helper_runner.project_directory / "config/hard").hardlink_to(helper_runner.credential_path)
    (helper_runner.project_directory / "config/soft").symlink_to(helper_runner.credential_path)
    await helper_runner.run_template("capture")

    output = helper_runner.placeholders["CAPTURE_DIR"]
    collection = json.loads((output / "collection.json").read_text())
    assert [file["name"] for file in collection["files"]] == [helper_runner.task.answer_path]
    assert len(collection["excluded_auth_sources"]) == 2
    assert {stat.S_IMODE(path.stat().st_mode) for path in output.iterdir()} == {0o600}

    logs = helper_runner.write_json(
        "logs.json", [{"name": "log", "role": "other", "path": str(helper_runner.credential_path)}]
    )
    assert await get_error_code(helper_runner.run_template("pack", LOG_FILES_JSON=logs)) == "credential_in_logs"
    (output / "file-00000001").write_text("a better answer")
    assert await get_error_code(helper_runner.pack_bundle()) == "capture_changed"


async def test_capture_reports_unreadable_answer_as_read_failure(fake_services, tmp_path):
    fake_services.state.update_settings(recommend=["science-unreadable"])
    assert await get_error_code(HelperRunner(fake_services, tmp_path, "science").run_all_steps()) == "read_failed"
