"""Tests of the informer cache."""

from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.runtime.informer_cache import InformerCache
from tests.support.resource_builders import EXITED, build_run, build_task


def build_pod_body(version, name="p", uid="u"):
    return {"metadata": {"namespace": "n", "name": name, "uid": uid, "resourceVersion": str(version)}}


class FakeListClient:
    def __init__(self, *items):
        self.items = items

    async def list_pages(self, *_):
        yield {"items": self.items}


def create_recording_cache():
    cache, changes = InformerCache(Pod), []
    cache.on_change = lambda old, new: changes.append(tuple(pod and pod.uid for pod in (old, new)))
    return cache, changes


def test_stale_watch_event_does_not_replace_newer_write():
    cache = InformerCache(Pod)
    cache.put(Pod.model_validate(build_pod_body(10)))
    cache.handle_watch_event(build_pod_body(9), deleted=False)
    assert cache.get("n", "p").metadata.resource_version == "10"


def test_late_write_response_does_not_restore_deleted_object():
    cache = InformerCache(Pod)
    cache.handle_watch_event(build_pod_body(1), deleted=False)
    cache.handle_watch_event(build_pod_body(2), deleted=True)
    cache.put(Pod.model_validate(build_pod_body(2)))
    assert cache.get("n", "p") is None


def test_same_name_with_new_uid_is_reported_as_delete_and_create():
    cache, changes = create_recording_cache()
    cache.handle_watch_event(build_pod_body(1, uid="old"), deleted=False)
    cache.put(Pod.model_validate(build_pod_body(3, uid="new")))
    cache.handle_watch_event(build_pod_body(2, uid="old"), deleted=True)
    assert changes == [(None, "old"), ("old", None), (None, "new")]


def test_invalid_object_does_not_hide_other_objects():
    cache = InformerCache(Pod)
    cache.handle_watch_event({**build_pod_body(1, "bad"), "status": {"conditions": 7}}, deleted=False)
    cache.handle_watch_event(build_pod_body(2, "good"), deleted=False)
    assert [pod.name for pod in cache] == ["good"]


async def test_resync_removes_objects_whose_deletion_was_missed():
    cache, changes = create_recording_cache()
    cache.handle_watch_event(build_pod_body(1), deleted=False)
    await cache.resync(FakeListClient())
    assert changes[-1] == ("u", None)


async def test_second_resync_detects_stalled_watch_but_not_slow_watch():
    stalled, slow = InformerCache(Pod), InformerCache(Pod)
    for cache in (stalled, slow):
        cache.handle_watch_event(build_pod_body(1), deleted=False)
        await cache.resync(FakeListClient(build_pod_body(2)))
        assert not cache.is_watch_stalled
    slow.handle_watch_event(build_pod_body(2), deleted=False)
    for cache in (stalled, slow):
        await cache.resync(FakeListClient(build_pod_body(3)))
    assert (stalled.is_watch_stalled, slow.is_watch_stalled) == (True, False)


def test_serialized_object_round_trips():
    cache, changes = InformerCache(DRadarTask, should_serialize=lambda task: task.is_finalized), []
    cache.on_change = lambda old, new: changes.append((old, new))
    ended_task = build_task(
        build_run(), 1, {**EXITED, "score": 0.0, "trial": {"costUsd": 0.0, "usage": {}}}, "Complete:Graded"
    )
    cache.put(ended_task)
    cached = cache.get(ended_task.namespace, ended_task.name)
    assert cached == ended_task
    assert cached is not ended_task
    cache.remove(ended_task)
    assert changes == [(None, ended_task), (ended_task, None)]
