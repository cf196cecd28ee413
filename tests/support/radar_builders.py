"""Builds the fake DRadar server's documents without starting the server."""

import json

from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.options import ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.controller.settings import RadarSettings
from fakes.catalog import RadarCatalog
from fakes.state import RadarState

ORIGIN = "https://dradar.invalid"
IMAGE = "registry.invalid/task@sha256:" + "a" * 64
ABSENT = object()


def build_catalog(**settings):
    state = RadarState()
    state.update_settings(**settings)
    return RadarCatalog(state, ORIGIN, "", {"full": IMAGE})


def encode_with_changes(document, changes):
    """Return `document` as JSON, with each dotted path in `changes` replaced, or removed if its value is ABSENT."""
    document = json.loads(json.dumps(document))
    for path, value in (changes or {}).items():
        *parents, key = path.split(".")
        container = document
        for parent in parents:
            container = container[int(parent)] if isinstance(container, list) else container.setdefault(parent, {})
        if value is ABSENT:
            del container[key]
        else:
            container[key] = value
    return json.dumps(document).encode()


def build_options(changes=None, **settings):
    return ServiceOptions(encode_with_changes(build_catalog(**settings).build_options(), changes))


def build_recommendation(changes=None, library="deepswe", **settings):
    return Recommendation(
        encode_with_changes(build_catalog(**settings).recommend_task({"harness": "codex", "library": library}), changes)
    )


def build_contract(option_changes=None, api_variant="plain", **overrides):
    settings = RadarSettings(api_url=ORIGIN, site_url=ORIGIN, **overrides)
    return RadarContract(
        build_options(option_changes, api_variant=api_variant), build_recommendation(api_variant=api_variant), settings
    )
