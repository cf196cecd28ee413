"""Feeds the informer caches from Kopf's watches. Kopf also handles signals. No other module imports it."""

import ssl
from collections.abc import Iterable
from typing import Any

import kopf

from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.kube.client import PAGE_SIZE
from dradar_operator.protocol.tls import disable_strict_verification


class KopfConnectionInfo(kopf.ConnectionInfo):
    """Like kubectl, does not apply strict X.509 checks to the API server's certificate."""

    def as_ssl_context(self) -> ssl.SSLContext:
        return disable_strict_verification(super().as_ssl_context())


class _NullDiffBaseStorage(kopf.DiffBaseStorage):
    """Stops Kopf from copying the object of every event to compute a diff that no handler reads."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


async def run_watches(caches: Iterable[InformerCache[Any]], namespaces: list[str]) -> None:
    """Watch `namespaces`, or all namespaces if it is empty, until the process receives a termination signal."""
    registry, settings = kopf.OperatorRegistry(), _build_settings()
    kopf.on.login(registry=registry)(_log_in)
    for cache in caches:
        _register_watch(cache, registry, settings)
    await kopf.operator(
        registry=registry,
        settings=settings,
        standalone=True,
        # Only peering uses the identity, but without one Kopf looks up the user's name, which the image lacks.
        identity="dradar-operator",  # type: ignore[arg-type]
        clusterwide=not namespaces,
        namespaces=namespaces,
    )


def _build_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NullDiffBaseStorage()
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = 60
    # Without these two, Kopf's initial list holds every task in memory at once, each with its own worker.
    settings.watching.chunk_size = PAGE_SIZE
    settings.queueing.idle_timeout = 0.1
    settings.watching.server_timeout = 600
    settings.watching.client_timeout = 660
    return settings


def _log_in(**kwargs: Any) -> KopfConnectionInfo | None:
    connection_info = kopf.login_with_service_account(**kwargs)
    return KopfConnectionInfo(**vars(connection_info)) if connection_info else None


def _register_watch(
    cache: InformerCache[Any], registry: kopf.OperatorRegistry, settings: kopf.OperatorSettings
) -> None:
    async def handle_event(event: kopf.RawEvent, **_: Any) -> None:
        cache.handle_watch_event(dict(event["object"]), deleted=event["type"] == "DELETED")

    group, _, version = cache.resource.api_version.rpartition("/")
    kopf.on.event(group, version, cache.resource.plural, registry=registry, id=cache.resource.plural)(handle_event)
    if cache.label_selector:
        settings.watching.label_selectors[group, version, cache.resource.plural] = cache.label_selector
