"""The URLs of the dashboard's pages. They are relative, because all pages share one base path."""

from enum import StrEnum
from urllib.parse import quote_plus, urlencode

from dradar_operator.api.v1alpha1.campaign import Campaign


class PagePath(StrEnum):
    CAMPAIGN_LIST = ""
    CAMPAIGN = "campaign"
    TIMELINE = "timeline"
    REPORT = "report"
    TASK = "task"
    FILE = "file"


def build_url(path: PagePath, /, **query: object) -> str:
    """Return the URL of a page. Empty and zero parameters are omitted, and a list becomes a repeated parameter."""
    return f"{path}?{urlencode({key: value for key, value in query.items() if value}, doseq=True)}"


def build_task_url(name: str) -> str:
    """Return the URL of a task. One page has up to 10,000 of these, so this avoids the overhead of `build_url`."""
    return f"{PagePath.TASK}?name={quote_plus(name)}"


def get_qualified_name(campaign: Campaign) -> str:
    """Return KIND/NAME, because campaigns of different kinds can share a name."""
    return f"{campaign.short_name}/{campaign.name}"
