"""Sets the fields that only a DRadarEval's manifest has."""

import os
from pathlib import Path

from dradar_operator.api.records.results import NOP, ORACLE
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.cli.client.uploads import pack_guidance
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import ModelFlags
from dradar_operator.cli.paths import expand_home
from dradar_operator.cli.submit.manifest import MAX_NAME_LENGTH, ManifestBuilder, slugify
from dradar_operator.cli.submit.model import set_model

_AUDIT_SUFFIX = "-audit"


def parse_harness_names(text: str) -> list[str]:
    """Split on commas and whitespace, convert to lower case, and remove duplicates."""
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def convert_to_audit(builder: ManifestBuilder[DRadarEval], repeats: int) -> None:
    """Change the manifest to run only the oracle, with all egress allowed and recorded."""
    builder.remove_fields("models", "guidance", "requestBudget", "spendingCapUsd")
    builder.spec |= {"harnesses": [ORACLE], "egress": {"audit": True}, "repeats": repeats}


def set_audit_name(builder: ManifestBuilder[DRadarEval], default_name: str) -> None:
    """Append a suffix to the name, which leaves the original name free for the evaluation itself."""
    name = builder.metadata.get("name", default_name)
    builder.metadata["name"] = name[: MAX_NAME_LENGTH - len(_AUDIT_SUFFIX)] + _AUDIT_SUFFIX


def set_harnesses_and_models(builder: ManifestBuilder[DRadarEval], flags: ModelFlags) -> None:
    """Prompt for missing harnesses, and apply `flags` to each model unless no harness or flag needs one.

    `--model` selects one of the manifest's models, or replaces all of them.
    """
    builder.require_field("harnesses", "--harness", "Harnesses, such as codex,claude-code,pi", parse_harness_names)
    if set(builder.get_field("harnesses")) <= {ORACLE, NOP} and flags == ModelFlags():
        return
    models = builder.get_field("models") or [{}]
    if flags.model:
        models = [model for model in models if model.get("name") == flags.model] or models[:1]
    if flags.prices is not None and len({model.get("name") for model in models}) > 1:
        raise UsageError("--prices requires --model, because the manifest has several models")
    builder.set_field("models", models)
    for index in range(len(models)):
        set_model(builder, f"models.{index}", flags)


def add_guidance_arms(builder: ManifestBuilder[DRadarEval], flag_values: list[str]) -> None:
    """Add a guidance entry for each `[NAME=]DIR`, replacing the manifest's entry of the same name."""
    entries = {}
    for value in flag_values:
        name, separator, directory = value.partition("=")
        if not separator or Path(value).exists():
            name, directory = slugify(Path(os.path.realpath(value)).name, "guidance"), value
        if name in entries:
            raise UsageError(f"duplicate guidance name {name}; use --guidance NAME=DIR")
        entries[name] = {"name": name, "upload": builder.add_upload(pack_guidance(expand_home(directory)))}
    if entries:
        file_entries = [entry for entry in builder.get_field("guidance") or () if entry.get("name") not in entries]
        builder.set_field("guidance", [*file_entries, *entries.values()], "--guidance")
