"""Tests of the liveness check."""

from datetime import timedelta
from types import SimpleNamespace

from dradar_operator.controller.runtime.health import LivenessCheck
from dradar_operator.controller.runtime.resync import Resyncer
from tests.support.resource_builders import NOW, build_caches, build_settings


def test_liveness_fails_on_old_resync_changed_namespaces_or_stalled_watch():
    clock, caches = SimpleNamespace(now=lambda: NOW), build_caches()
    settings = build_settings().model_copy(update={"watch_namespaces": ["a", "b"]})
    liveness = LivenessCheck(caches, Resyncer(caches, None, clock, settings), clock, ["a", "b"])
    assert liveness.get_health_error() is None
    clock.now = lambda: NOW + timedelta(minutes=11)
    assert "no resync has succeeded" in liveness.get_health_error()
    caches.tasks.forbidden_namespaces = {"b"}
    assert "the accessible ones are ['a']" in liveness.get_health_error()
    caches.pods.is_watch_stalled = True
    assert "watch of pods" in liveness.get_health_error()
