"""Validates a run's spec against DRadar's options and against a recommendation."""

import re
from collections.abc import Iterable

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import RunSpec
from dradar_operator.campaigns.run.responses.json_fields import ContractError
from dradar_operator.campaigns.run.responses.options import LibraryAvailability, ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.controller.errors import CampaignTerminalError, InvalidSpecError, TerminalError
from dradar_operator.protocol.image_references import ImageReference

_IMMUTABLE_FIELD_HINT = "Create a new DRadarRun with one of them"


def validate_spec(spec: RunSpec, cli: str, options: ServiceOptions) -> LibraryAvailability:
    """Return the spec's library. Raise CampaignTerminalError if DRadar does not offer what `spec` selects."""
    harnesses, libraries = options.harnesses, options.libraries
    if (models := harnesses.get(cli)) is None:
        raise _build_choice_error(Reason.UNKNOWN_HARNESS, f"harness {cli}", harnesses, _IMMUTABLE_FIELD_HINT)
    if (library := libraries.get(spec.library)) is None:
        choices = [f"{name} ({entry.description})" for name, entry in libraries.items() if entry.is_selectable]
        raise _build_choice_error(Reason.UNKNOWN_LIBRARY, f"library {spec.library}", choices, _IMMUTABLE_FIELD_HINT)
    if spec.model and spec.model not in models:
        raise _build_choice_error(Reason.UNKNOWN_MODEL, f"model {spec.model}", models, "Change or remove spec.model")
    if spec.model and spec.effort and spec.effort not in models[spec.model]:
        hint = "Change or remove spec.effort"
        raise _build_choice_error(Reason.UNKNOWN_EFFORT, f"effort {spec.effort}", models[spec.model], hint)
    if not library.accepts_new_work:
        raise CampaignTerminalError(
            Reason.NEW_WORK_DISABLED, f"DRadar currently accepts no new work for the library {spec.library}."
        )
    if not library.has_selectable_tasks:
        raise CampaignTerminalError(
            Reason.LIBRARY_UNAVAILABLE, f"The library {spec.library} is currently unavailable: {library.description}."
        )
    return library


def build_recommendation_query(spec: RunSpec, cli: str) -> dict[str, str]:
    """Return the parameters of a recommendation request. DRadar chooses the omitted ones."""
    parameters = {"harness": cli, "library": spec.library, "model": spec.model, "effort": spec.effort}
    return {name: value for name, value in parameters.items() if value}


def validate_recommendation(spec: RunSpec, cli: str, recommendation: Recommendation) -> None:
    """Raise TerminalError if `recommendation` does not match `spec`, or cannot be run safely."""
    if not recommendation.is_qualified:
        raise TerminalError(
            Reason.TASK_NOT_QUALIFIED, f"DRadar recommended {recommendation.task_id}, but marks it as not qualified."
        )
    for name, expected in build_recommendation_query(spec, cli).items():
        if (actual := getattr(recommendation, name)) and actual != expected:
            raise ContractError(f"the recommendation has the {name} {actual}, expected {expected}")
    _validate_formats(recommendation)
    _validate_execution_environment(recommendation)
    if recommendation.input_package and spec.inputs is None:
        raise InvalidSpecError(
            Reason.INPUTS_MISSING,
            f"{recommendation.task_id} needs your authorised input package (SHA-256 "
            f"{recommendation.input_package.sha256}). Copy it to a volume and set spec.inputs. "
            "DRadar's community area explains how to get it.",
        )


def _validate_formats(recommendation: Recommendation) -> None:
    for name, value in {"model": recommendation.model, "effort": recommendation.effort}.items():
        if not re.fullmatch(r"\w[\w.:/@+-]*", value):
            raise ContractError(f"the recommendation's {name} {value!r} is not a valid name")
    for image in (recommendation.image, recommendation.execution_image):
        if not re.fullmatch(r"\S+@sha256:[0-9a-f]{64}", image):
            raise ContractError(f"the recommended image {image} is not pinned by digest")
    for name in ("project_dir", "workdir", "home"):
        if not (path := getattr(recommendation, name)).startswith("/"):
            raise ContractError(f"the recommendation's {name} {path!r} is not an absolute path")


def _validate_execution_environment(recommendation: Recommendation) -> None:
    """The execution tool would reject these mismatches too, but only after the image is pulled."""
    if (environment := recommendation.execution_environment) is None:
        return
    runtime = {
        "cwd": recommendation.workdir,
        "gid": recommendation.gid,
        "home": recommendation.home,
        "uid": recommendation.uid,
    }
    for name, expected in {"source_image": recommendation.image, "os": "linux", "runtime": runtime}.items():
        if (actual := getattr(environment, name)) != expected:
            raise ContractError(f"execution_environment.{name} is {actual}, expected {expected}")
    try:
        ImageReference.parse(environment.image)
    except ValueError:
        raise ContractError(f"execution_environment.image {environment.image} is not an image reference") from None


def _build_choice_error(reason: Reason, selection: str, choices: Iterable[str], hint: str) -> InvalidSpecError:
    return InvalidSpecError(reason, f"DRadar has no {selection}. It offers: {', '.join(choices) or 'none'}. {hint}.")
