"""The checks that precede a task and need no Pod. A run, `doctor` and hack/check-recommendations all use them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from dradar_operator.api.v1alpha1.run import RunSpec, TaskInputs
from dradar_operator.api.v1alpha1.task import EnvironmentSpec
from dradar_operator.campaigns.run.contract.dry_run import dry_run_contract
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.json_fields import ContractError
from dradar_operator.campaigns.run.responses.options import LibraryAvailability, ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.selection.validation import validate_recommendation, validate_spec
from dradar_operator.campaigns.run.service.assets import AssetLoader, check_asset_url
from dradar_operator.campaigns.run.service.client import resolve_api_url
from dradar_operator.controller.settings import RadarSettings


@dataclass(frozen=True)
class RunPreflight:
    """Each check raises TerminalError if a task could not be run and delivered, and makes no request."""

    spec: RunSpec
    cli: str
    options: ServiceOptions
    settings: RadarSettings

    def check_options(self) -> LibraryAvailability:
        """Run the checks that precede a recommendation request, and return the spec's library."""
        resolve_api_url(self.settings.api_url, self.options.results_url)
        return validate_spec(self.spec, self.cli, self.options)

    def check_recommendation(self, recommendation: Recommendation, toolkit_image: str | None = None) -> EnvironmentSpec:
        """Validate `recommendation`, dry-run its contract, and return the environment of its Pod."""
        validate_recommendation(self.spec, self.cli, recommendation)
        for asset in recommendation.assets:
            check_asset_url(self.settings.api_url, asset)
        dry_run_contract(RadarContract(self.options, recommendation, self.settings), self.spec.time_limit_seconds)
        with convert_validation_errors():
            return EnvironmentSpec(
                image=recommendation.execution_image,
                uid=recommendation.uid,
                gid=recommendation.gid,
                home=recommendation.home,
                workdir=recommendation.workdir,
                architecture=recommendation.architecture,
                toolkit_image=toolkit_image,
            )


async def verify_assets(recommendation: Recommendation, loader: AssetLoader) -> None:
    """Download and verify every file that `recommendation` pins by digest."""
    for helper in dict.fromkeys((recommendation.helper, recommendation.ca_helper)):
        await loader.load_helper(helper)
    if environment := recommendation.execution_environment:
        await loader.load_helper(environment.tool)
        await loader.load_mapping(environment.mapping)


def build_sample_spec(library: str | None) -> RunSpec:
    """Return a spec with the defaults and an input package, for a preflight outside a run."""
    inputs = TaskInputs(claim_name="sample", path="sample")
    fields = {"total": 1, "scoring_secret": "sample", "model_secret": "sample", "inputs": inputs}
    with convert_validation_errors():
        return RunSpec.model_validate(fields | ({"library": library} if library else {}))


@contextlib.contextmanager
def convert_validation_errors() -> Iterator[None]:
    """Raise ContractError for a value of a recommendation that a resource's schema rejects."""
    try:
        yield
    except ValidationError as error:
        violation = error.errors()[0]
        raise ContractError(f"the recommendation's {violation['loc'][-1]} is invalid: {violation['msg']}") from None
