"""A dashboard backed by the real evidence API and store, an HTTP client for it, and builders of its test data."""

import contextlib
import json
from datetime import timedelta

import aiohttp
from yarl import URL

from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.trial import CallSpec
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.dashboard.launcher import ClusterDashboardSource
from dradar_operator.cli.dashboard.server import run_dashboard_server
from tests.support.resource_builders import NOW, build_metadata

HOSTILE_TEXT = '"><img src=x onerror="document.title=1"><script>document.title=1</script>\x1b[2J\u202e'


def start_dashboard(evidence_api):
    """Return a context manager that serves the dashboard and yields its login URL."""
    return run_dashboard_server(ClusterDashboardSource(ClusterSession(evidence_api.kube, "team")), 0)


def add_evaluation(evidence_api, name="night"):
    spec = {"tasks": {"upload": "0" * 64}, "harnesses": ["oracle"]}
    status = {"evidence": {"path": "team/dradareval/night.0", "service": "system/operator"}, "state": "Active"}
    evaluation = DRadarEval(metadata=build_metadata(name, "team"), spec=spec, status=status)
    evidence_api.objects[evaluation.plural, "team", name] = evaluation
    return evidence_api.caches.campaigns["DRadarEval"].put(evaluation)


def add_trial(evidence_api, campaign, number, title="parser", arm="codex", score=None, interval_seconds=(0, 60)):
    """Add a task that is graded if it has a `score`, and running otherwise. Its agent runs in `interval_seconds`."""
    start, end = (NOW - timedelta(days=2000) + timedelta(seconds=seconds) for seconds in interval_seconds)
    status = {"stage": "Running", "state": "Active", "gate": {"podUid": "p", "container": "c", "passedAt": start}}
    if score is not None:
        agent = {"outcome": "Completed", "startedAt": start, "endedAt": end}
        status |= {"stage": "Graded", "score": score, "agent": agent, "trial": {"rewards": {"reward": score}}}
    task = evidence_api.add_task(campaign, number, title, **status)
    task.spec.call = CallSpec(key=f"solve/{title}/{arm}/1", attempt=1)
    task.metadata.creation_timestamp = start
    if score is not None:
        evidence_api.set_condition(task)
        task.status.conditions[0].last_transition_time = end
    return task


def encode_codex_events(*items):
    return b"".join(json.dumps({"type": "item.completed", "item": item}).encode() + b"\n" for item in items)


class DashboardClient:
    def __init__(self, session, login_url):
        self.session, self.login_url = session, URL(login_url)

    async def log_in(self):
        async with self.session.get(self.login_url) as response:
            [self.cookie] = response.cookies.values()
        self.base_url = self.login_url.with_path(self.cookie["path"])

    async def get_page(self, path="", expected_status=200, /, **query):
        async with self.session.get((self.base_url / path).with_query(query)) as response:
            text = await response.text()
        assert response.status == expected_status, text
        return text


@contextlib.asynccontextmanager
async def open_dashboard_client(evidence_api):
    """Start a dashboard and yield a client that is logged in to it."""
    async with (
        start_dashboard(evidence_api) as login_url,
        aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session,
    ):
        client = DashboardClient(session, login_url)
        await client.log_in()
        yield client
