"""The error for a failed anonymous request to DRadar."""

from http import HTTPStatus

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.service.client import RadarResponse
from dradar_operator.controller.errors import CampaignTerminalError


class RadarFetchError(CampaignTerminalError):
    """A request that precedes a task failed. It is repeated only after `resume`, and not before `retry_at`."""

    def __init__(self, reason: Reason, message: str, response: RadarResponse) -> None:
        super().__init__(reason, message)
        self.retry_at = response.retry_at


def build_fetch_error(resource: str, response: RadarResponse, hint: str) -> RadarFetchError:
    """Build the error for an unusable `response`. `hint` is omitted if the benchmark appears to be withdrawn."""
    prefix = f"The request for {resource} returned"
    if response.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE) or (
        response.is_html and not response.is_transient_error
    ):
        summary = f"an HTML page (HTTP {response.status})" if response.is_html else response.format_summary()
        hint = "DRadar may no longer offer this benchmark: check its site for an announcement."
        return RadarFetchError(Reason.BENCHMARK_NOT_OFFERED, f"{prefix} {summary}. {hint}", response)
    summary = "a body that is not JSON" if response.is_success else response.format_summary()
    return RadarFetchError(Reason.DRADAR_UNREACHABLE, f"{prefix} {summary}. {hint}", response)
