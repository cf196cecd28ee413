"""Parsing of the options response."""

import pytest

from dradar_operator.campaigns.run.responses.json_fields import ContractError
from dradar_operator.campaigns.run.responses.options import ServiceOptions
from fakes.api_variants import API_VARIANTS
from fakes.catalog import EFFORTS
from tests.support.radar_builders import ABSENT, build_options


@pytest.mark.parametrize("api_variant", API_VARIANTS)
def test_options_are_equal_in_every_api_variant(api_variant):
    options = build_options(api_variant=api_variant, progress=True)
    assert options.harnesses == {"codex": EFFORTS}
    assert (options.libraries["tb4"].available_task_count, bool(options.progress)) == (3, True)


@pytest.mark.parametrize("content", [b"<html>", b"[]", b"[" * 100_000, b"\xff"])
def test_options_reject_content_that_is_not_json_object(content):
    with pytest.raises(ContractError, match="has no client_contract"):
        ServiceOptions(content)


def test_library_description_reports_grading_consumer():
    library = build_options({"grading_consumer": "paused"}).libraries["deepswe"]
    assert library.description == '15 of 15 tasks available; grading consumer: "paused"'


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("schema", "dradar-agent-progress-client/2"),
        ("enabled", "true"),
        ("helper_version", "1.0.8"),
        *((key, ABSENT) for key in ("url", "registration_schema", "runtime_sha256", "calls")),
    ],
)
def test_progress_requires_complete_capability_of_supported_version(key, value):
    assert build_options({f"client_contract.progress.{key}": value}, progress=True).progress is None


def test_unsupported_progress_version_is_enabled_but_unused():
    options = build_options({"client_contract.progress.helper_version": "1.0.8"}, progress=True)
    assert (options.progress, options.is_progress_enabled, build_options().is_progress_enabled) == (None, True, False)
