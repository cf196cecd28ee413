"""An in-memory cache of one resource type. After a restart it is rebuilt from a list."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from pydantic import ValidationError

from dradar_operator.api.meta import Json, Resource
from dradar_operator.kube.client import KubeClient, KubeError

logger = logging.getLogger(__name__)

MAX_TOMBSTONES = 2000

type ObjectKey = tuple[str, str]
"""A namespace and a name."""


@dataclass(frozen=True, slots=True)
class _CacheEntry[R: Resource]:
    uid: str
    version: int
    content: R | str


class InformerCache[R: Resource]:
    """Accepts objects from the watch, from lists and from write responses in any order, and keeps the newest version.

    An object for which `should_serialize` is true is stored as JSON, which takes a tenth of the memory, and is parsed
    on each access. `on_change` receives the old and the new object, either of which may be None.
    """

    def __init__(
        self, resource: type[R], label_selector: str = "", should_serialize: Callable[[R], bool] = lambda _: False
    ) -> None:
        self.resource = resource
        self.label_selector = label_selector
        self.on_change: Callable[[R | None, R | None], None] | None = None
        self.is_watch_stalled = False
        """Whether the watch has failed to deliver a version for a whole resync interval."""
        self.forbidden_namespaces: set[str] = set()
        """The namespaces for which the last list returned 403."""
        self._should_serialize = should_serialize
        self._entries: dict[ObjectKey, _CacheEntry[R]] = {}
        # The newest version of each object that the watch has delivered.
        self._watched_versions: dict[ObjectKey, int] = {}
        # The cached versions that the watch had not delivered at the last resync.
        self._expected_versions: dict[ObjectKey, int] = {}
        # Final versions by UID: the watch can report a deletion before the response to an earlier write arrives.
        self._tombstones: dict[str, int] = {}

    def __iter__(self) -> Iterator[R]:
        return map(self._load_entry, list(self._entries.values()))

    def get(self, namespace: str, name: str) -> R | None:
        entry = self._entries.get((namespace, name))
        return self._load_entry(entry) if entry else None

    def put(self, resource: R) -> R:
        """Cache `resource` unless it is stale or deleted. Return the newer of it and the cached object."""
        key, version = (resource.namespace, resource.name), int(resource.metadata.resource_version or 0)
        entry = self._entries.get(key)
        if version <= self._tombstones.get(resource.uid, -1):
            return resource
        if entry and entry.version >= version:
            return self._load_entry(entry)
        if entry and entry.uid != resource.uid:
            self._remove_entry(key, entry.uid)
        old = self.get(*key)
        content = resource.model_dump_json(exclude_defaults=True) if self._should_serialize(resource) else resource
        self._entries[key] = _CacheEntry(resource.uid, version, content)
        if self.on_change:
            self.on_change(old, resource)
        return resource

    def remove(self, resource: R) -> None:
        self._remove_entry((resource.namespace, resource.name), resource.uid)

    def handle_watch_event(self, body: Json, *, deleted: bool) -> None:
        uid, version = body["metadata"]["uid"], int(body["metadata"]["resourceVersion"])
        if deleted:
            self._tombstones[uid] = version
            if len(self._tombstones) > MAX_TOMBSTONES:
                del self._tombstones[next(iter(self._tombstones))]
            self._remove_entry(_get_key(body), uid)
        else:
            self._watched_versions[_get_key(body)] = version
            self._put_json(body)

    async def fetch(self, kube: KubeClient, namespace: str, name: str) -> R | None:
        """Read the object from the API server and update the cache, for a decision that must not use stale data."""
        cached = self.get(namespace, name)
        if live := await kube.get(self.resource, namespace, name):
            return self.put(live)
        if cached:
            self.remove(cached)
        return None

    async def resync(self, kube: KubeClient, namespaces: Sequence[str | None] = (None,)) -> None:
        """List `namespaces`, and remove every object that is not listed: a watch that reconnects misses deletions."""
        unlisted, forbidden_namespaces = dict(self._entries), set()
        for namespace in namespaces:
            try:
                async for page in kube.list_pages(self.resource, namespace, self.label_selector):
                    for body in page["items"]:
                        self._put_json(body)
                        unlisted.pop(_get_key(body), None)
            except KubeError as error:
                # Deleting a namespace also deletes the operator's RoleBinding in it. The others must keep working.
                if namespace is None or error.status != HTTPStatus.FORBIDDEN:
                    raise
                logger.warning("skipping namespace %s: %s", namespace, error)
                forbidden_namespaces.add(namespace)
        self.forbidden_namespaces = forbidden_namespaces
        for key, entry in unlisted.items():
            self._remove_entry(key, entry.uid)
        self._detect_stalled_watch()

    def _detect_stalled_watch(self) -> None:
        self.is_watch_stalled = any(
            key in self._entries and self._is_watch_behind(key, version)
            for key, version in self._expected_versions.items()
        )
        self._expected_versions = {
            key: entry.version for key, entry in self._entries.items() if self._is_watch_behind(key, entry.version)
        }

    def _is_watch_behind(self, key: ObjectKey, version: int) -> bool:
        return self._watched_versions.get(key, 0) < version

    def _put_json(self, body: Json) -> None:
        key = _get_key(body)
        entry = self._entries.get(key)
        if not entry or entry.version < int(body["metadata"]["resourceVersion"]):
            try:
                self.put(self.resource.model_validate(body))
            except ValidationError as error:
                logger.error("ignoring invalid %s %s/%s: %s", self.resource.get_kind(), *key, error)

    def _remove_entry(self, key: ObjectKey, uid: str) -> None:
        entry = self._entries.get(key)
        if entry and entry.uid == uid:
            del self._entries[key]
            self._watched_versions.pop(key, None)
            if self.on_change:
                self.on_change(self._load_entry(entry), None)

    def _load_entry(self, entry: _CacheEntry[R]) -> R:
        content = entry.content
        return self.resource.model_validate_json(content) if isinstance(content, str) else content


def _get_key(body: Json) -> ObjectKey:
    return body["metadata"]["namespace"], body["metadata"]["name"]
