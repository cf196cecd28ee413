"""An in-memory Kubernetes API server with versions, generations, status, finalizers, owners and watches."""

import asyncio
import itertools
import json
import marshal
import re
import uuid

from dradar_operator.controller.sandbox.connections import POD_UID_CLAIM
from dradar_operator.kube.client import KubeConflictError, KubeNotFoundError

_PATH_PATTERN = re.compile(
    r"(?:/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?P<subresource>/status)?"
)


class FakeApiServer:
    """Stores objects as JSON values. Every change stores a new value, so a returned one never changes."""

    def __init__(self, clock):
        self._clock = clock
        self._resource_versions = itertools.count(1)
        self._objects = {}
        self._watch_queues = []
        self._changed = asyncio.Event()
        self.history = []
        """Every version of every object, as (plural, body)."""

    def start_watch(self):
        """Return a queue that receives (plural, body, is_deleted) for each later change."""
        self._watch_queues.append(queue := asyncio.Queue())
        return queue

    async def wait_for_change(self):
        self._changed.clear()
        await self._changed.wait()

    def get_object(self, plural, namespace, name):
        return self._objects.get((plural, namespace, name))

    def list_objects(self, plural, namespace=None):
        return [body for key, body in self._objects.items() if key[0] == plural and namespace in (None, key[1])]

    def handle_request(self, method, path, body=None):
        """Return a copy of the response body, or raise the client's error for status 404 or 409."""
        response = self._route_request(
            method, json.loads(json.dumps(body)), **_PATH_PATTERN.fullmatch(path).groupdict()
        )
        return marshal.loads(marshal.dumps(response))  # the fastest deep copy of a JSON value

    def store_object(self, plural, body):
        """Store `body` under a new resource version, without validation."""
        metadata = {**body["metadata"], "resourceVersion": str(next(self._resource_versions))}
        body = self._objects[plural, metadata["namespace"], metadata["name"]] = {**body, "metadata": metadata}
        self.history.append((plural, body))
        self._notify_watches(plural, body, is_deleted=False)
        # The node removes a Pod, after it has stopped the Pod's containers.
        if "deletionTimestamp" in metadata and not metadata.get("finalizers") and plural != "pods":
            self.remove_object(plural, body)
        return body

    def remove_object(self, plural, body):
        """Remove the object regardless of finalizers and grace periods, and delete its dependents."""
        metadata = body["metadata"]
        if removed := self._objects.pop((plural, metadata["namespace"], metadata["name"]), None):
            self._notify_watches(plural, removed, is_deleted=True)
            for key, other in list(self._objects.items()):
                if any(owner["uid"] == metadata["uid"] for owner in other["metadata"].get("ownerReferences", [])):
                    self._mark_deleted(key[0], other)

    def _route_request(self, method, body, namespace, plural, name, subresource):
        if plural == "tokenreviews":
            return _review_token(body["spec"])
        if method == "POST":
            return self._create_object(plural, body)
        if name is None:
            return {"metadata": {}, "items": self.list_objects(plural, namespace)}
        if (stored := self.get_object(plural, namespace, name)) is None:
            if method == "PATCH" and "kind" in body:  # a server-side apply
                return self._create_object(plural, _apply_merge_patch(body, {"metadata": {"namespace": namespace}}))
            raise KubeNotFoundError(404, f"{plural} {name} not found")
        body = body or {}
        preconditions = body.get("preconditions") or body.get("metadata", {})
        if any(preconditions.get(key) not in (None, stored["metadata"][key]) for key in ("uid", "resourceVersion")):
            raise KubeConflictError(409, f"{plural} {name} has been modified")
        if method == "GET":
            return stored
        if method == "DELETE":
            return self._mark_deleted(plural, stored)
        updated = _apply_merge_patch(stored, body) if method == "PATCH" else body
        if subresource:
            return self.store_object(plural, {**stored, "status": updated["status"]})
        generation = stored["metadata"]["generation"] + (updated.get("spec") != stored.get("spec"))
        metadata = {**updated["metadata"], "generation": generation}
        return self.store_object(plural, updated | {"status": stored.get("status", {}), "metadata": metadata})

    def _create_object(self, plural, body):
        metadata, uid = body["metadata"], str(uuid.uuid4())
        name = metadata.get("name") or metadata["generateName"] + uid
        if self.get_object(plural, metadata["namespace"], name):
            raise KubeConflictError(409, f"{plural} {name} already exists")
        metadata |= {"name": name, "uid": uid, "generation": 1, "creationTimestamp": self._clock.now().isoformat()}
        body.pop("status", None)
        return self.store_object(plural, body)

    def _mark_deleted(self, plural, stored):
        if "deletionTimestamp" in stored["metadata"]:
            return stored
        patch = {"metadata": {"deletionTimestamp": self._clock.now().isoformat()}}
        return self.store_object(plural, _apply_merge_patch(stored, patch))

    def _notify_watches(self, plural, body, *, is_deleted):
        for queue in self._watch_queues:
            queue.put_nowait((plural, body, is_deleted))
        self._changed.set()


def _review_token(spec):
    """Authenticate a fake sidecar, whose token is its Pod's UID."""
    user = {"extra": {POD_UID_CLAIM: [spec["token"]]}}
    return {"status": {"authenticated": True, "audiences": spec["audiences"], "user": user}}


def _apply_merge_patch(target, patch):
    if not (isinstance(target, dict) and isinstance(patch, dict)):
        return patch
    merged = target | {key: _apply_merge_patch(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}
