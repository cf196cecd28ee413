"""Runs each JSON file of a directory through the preflight that precedes a task, and prints a JSON list.

The settings are the chart's defaults. DRadar publishes no options response, so the fake server's is used. No request
is made, so helpers are not downloaded. A rejected file is reported in the list, and does not change the exit code.
"""

import argparse
import json
from pathlib import Path

import yaml

from dradar_operator.api.meta import Json
from dradar_operator.campaigns.run.responses.options import ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.selection.preflight import RunPreflight, build_sample_spec
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.settings import RadarSettings
from fakes.catalog import HARNESS, RadarCatalog
from fakes.state import RadarState
from testbed.installation import CHART


def check_directory(directory: Path) -> list[Json]:
    settings = RadarSettings.model_validate(yaml.safe_load((CHART / "values.yaml").read_text())["dradar"])
    options = ServiceOptions(json.dumps(RadarCatalog(RadarState(), settings.api_url, "", {}).build_options()).encode())
    return [check_file(path, options, settings) for path in sorted(directory.glob("*.json"))]


def check_file(path: Path, options: ServiceOptions, settings: RadarSettings) -> Json:
    """Return the list's entry. `image` is the one that the task's Pod would run, or None if the file is rejected."""
    try:
        recommendation = Recommendation(path.read_bytes())
        preflight = RunPreflight(build_sample_spec(recommendation.library), HARNESS, options, settings)
        preflight.check_options()
        environment = preflight.check_recommendation(recommendation)
    except TerminalError as error:
        reason = f"{error.detail.reason}: {error.detail.message}"
    except OSError as error:
        reason = f"The file cannot be read: {error.strerror}."
    else:
        return {"file": path.name, "accepted": True, "image": environment.image, "reason": None}
    return {"file": path.name, "accepted": False, "image": None, "reason": reason}


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/check-recommendations", description=__doc__)
    parser.add_argument("directory", metavar="DIR", type=Path)
    directory = parser.parse_args().directory
    if not directory.is_dir():
        parser.error(f"{directory} is not a directory")
    print(json.dumps(check_directory(directory), indent=2))


if __name__ == "__main__":
    main()
