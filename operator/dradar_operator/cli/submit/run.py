"""Completes and submits a DRadarRun's manifest. The prompts follow the order that DRadar's contract prescribes."""

from collections.abc import Mapping
from datetime import UTC, datetime

from dradar_operator.api.http.discovery import HarnessInfo, RadarOptions
from dradar_operator.api.v1alpha1.run import DRadarRun, RunSpec
from dradar_operator.cli.client.discovery import fetch_run_options
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.output import print_notice
from dradar_operator.cli.prompts import make_integer_parser
from dradar_operator.cli.submit.manifest import ManifestBuilder, slugify
from dradar_operator.cli.submit.run_warnings import print_run_warnings
from dradar_operator.cli.submit.submitter import CampaignSubmitter


def submit_run(submitter: CampaignSubmitter[DRadarRun]) -> int:
    """Prompt for missing fields, validate them against DRadar's options, submit, and return the exit code."""
    builder, flags = submitter.builder, submitter.flags
    # A field that a manifest file omits takes its default without a prompt.
    should_prompt = builder.prompter.is_interactive and flags.manifest_file is None
    harnesses, options = _try_fetch_options(submitter.cluster) if should_prompt or not flags.dry_run else ([], None)
    if options:
        _OptionSelector(builder, should_prompt=should_prompt).select_options(harnesses, options)
    if builder.get_field("effort") and not builder.get_field("model"):
        raise UsageError("missing --model: --effort requires it")
    total_label = "Number of tasks (each can use two hours of your quota)"
    builder.require_field("total", "--total", total_label, make_integer_parser(1, 10_000))
    if should_prompt and builder.get_field("concurrency") is None:
        concurrency = builder.prompter.prompt_value(
            "--concurrency", "Concurrent agents", make_integer_parser(1, 1000), "1"
        )
        builder.set_field("concurrency", concurrency)
    library_slug = slugify(_get_field_or_default(builder, "library"), "run", 40)
    return submitter.submit_campaign(
        f"{library_slug}-{datetime.now(UTC):%m%d-%H%M%S}",
        before_apply=lambda session: print_run_warnings(session, RunSpec.model_validate(builder.spec), options),
    )


def _try_fetch_options(cluster: ClusterFlags) -> tuple[list[HarnessInfo], RadarOptions | None]:
    """Return None as the options if they are unavailable. The operator then validates the run after its creation."""
    try:
        harnesses, options = cluster.run_in_session(fetch_run_options)
        if options.problem:
            raise CommandError(options.problem)
    except CommandError as error:
        print_notice(f"DRadar's options are unavailable, so they are neither listed nor validated: {error}")
        return [], None
    return harnesses, options


def _get_field_or_default(builder: ManifestBuilder[DRadarRun], field: str) -> str:
    return str(builder.get_field(field) or RunSpec.model_fields[field].default or "")


class _OptionSelector:
    """Prompts for the harness, library, model and effort, and validates each against DRadar's options."""

    def __init__(self, builder: ManifestBuilder[DRadarRun], *, should_prompt: bool) -> None:
        self._builder = builder
        self._should_prompt = should_prompt

    def select_options(self, harnesses: list[HarnessInfo], options: RadarOptions) -> None:
        clis = {harness.name: harness.cli for harness in harnesses if harness.runs and harness.cli in options.harnesses}
        efforts_by_model = options.harnesses[clis[self._select_value("harness", "Harness", dict.fromkeys(clis, ""))]]
        self._select_library(options)
        models = {name: ", ".join(efforts) for name, efforts in efforts_by_model.items()}
        if model := self._select_value("model", "Model (Enter lets DRadar choose)", models):
            self._select_value(
                "effort", "Effort (Enter lets DRadar choose)", dict.fromkeys(efforts_by_model[model], "")
            )

    def _select_library(self, options: RadarOptions) -> None:
        current = options.libraries.get(name := _get_field_or_default(self._builder, "library"))
        if current and not current.open and (self._builder.get_field("library") or not self._should_prompt):
            raise CommandError(f"library {name} is currently closed: {current.description}")
        open_libraries = {name: library.description for name, library in options.libraries.items() if library.open}
        self._select_value("library", "Library", open_libraries)

    def _select_value(self, field: str, label: str, choices: Mapping[str, str]) -> str:
        builder = self._builder
        if self._should_prompt and choices and not builder.get_field(field):
            schema_default = _get_field_or_default(builder, field)
            default = schema_default if schema_default in choices or not schema_default else None
            builder.set_field(field, builder.prompter.prompt_choice(f"--{field}", label, choices, default) or None)
        if (value := _get_field_or_default(builder, field)) and value not in choices:
            raise UsageError(f"--{field} must be one of [{', '.join(choices)}], got {value!r}")
        return value
