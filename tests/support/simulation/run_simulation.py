"""A simulated cluster for DRadarRun, connected to the fake DRadar server over HTTPS."""

import itertools

from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.run import DRadarRun
from fakes.state import GITHUB_ID, SCORING_KEY, RadarState, RouteFault
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.run_node import FakeRunNode
from tests.support.simulation.simulation import Simulation


class RunSimulation(Simulation):
    def __init__(self, directory, fake_services):
        super().__init__(directory, FakeRunNode)
        self.dradar_url, self.dradar = fake_services.url, fake_services.state
        self.dradar.reset()
        self.dradar.update_settings(selection="rotation")
        self.dradar.now = lambda: self.clock.now().timestamp()
        self.dradar.take_fault = self._take_fault
        self.set_scoring_key(SCORING_KEY)

    @staticmethod
    def instrument_handlers(handlers, interceptor):
        handlers["DRadarRun"]._client._http.event_hooks = interceptor.build_http_hooks()

    @property
    def submissions(self):
        return list(self.dradar.submissions.values())

    def start_campaign(self, **spec):
        self.apply_campaign(DRadarRun, {"total": 1, "scoringSecret": "scoring", "modelSecret": "model"} | spec)

    def is_idle(self):
        status = self.campaign.status
        if not (status.get_true_condition(ConditionType.COMPLETE) or get_stop_condition(self.campaign)):
            return False
        is_paused = status.halt_blocks_tasks or status.paused_until
        return all(
            task.status.has_ended or get_stop_condition(task) or (is_paused and not task.status.gate)
            for task in self.tasks
        )

    def set_scoring_key(self, scoring_key):
        self.set_secret("scoring", github_id=str(GITHUB_ID), scoring_key=scoring_key)

    def fail_route(self, route, **fault):
        """Add a fault to a route of the fake DRadar server, or to `identity_check`."""
        self.dradar.faults.append(RouteFault(route="lookup", **fault).model_copy(update={"route": route}))

    def count_requests(self, route):
        return len(self.dradar.requests[route])

    def get_request_intervals(self, route):
        """Return the seconds between consecutive requests to `route`."""
        return [round(later - earlier, 3) for earlier, later in itertools.pairwise(self.dradar.requests[route])]

    def _take_fault(self, route):
        """Give the lookups before the first upload, which check the scoring key, the route name `identity_check`."""
        requests = self.dradar.requests
        if route == "lookup" and not requests["upload"]:
            route = self.dradar.request_routes[-1] = "identity_check"
            requests[route].append(requests["lookup"].pop())
        return RadarState.take_fault(self.dradar, route)
