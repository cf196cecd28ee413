"""Tenants: independent copies of the server's state, so that concurrent tests can share one server."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from fakes.catalog import DEFAULT_MODEL, RadarCatalog
from fakes.state import GITHUB_ID, RadarState

DEFAULT_TENANT = "default"

# Requests for these routes identify no tenant, and these settings change the responses to such requests.
_SHARED_ROUTES = frozenset({"skill", "skill_manifest", "options", "helper", "mapping"})
_SHARED_SETTINGS = frozenset(
    {
        "available",
        "broken_helper_digest",
        "broken_skill_digest",
        "api_variant",
        "execution_environment",
        "extra_field",
        "extra_placeholder",
        "new_work_enabled",
        "progress",
        "recommendation",
    }
)


@dataclass(frozen=True)
class Tenant:
    """One test's state, and the model name and GitHub ID that identify the test's requests."""

    name: str
    model: str
    github_id: int
    catalog: RadarCatalog

    @property
    def state(self) -> RadarState:
        return self.catalog.state

    def reject_shared_settings(self, names: Iterable[str]) -> None:
        """Raise ValueError if `names` has a setting that only the default tenant controls."""
        shared_names = sorted(set(names) & _SHARED_SETTINGS)
        if shared_names and self.name != DEFAULT_TENANT:
            raise ValueError(f"settings {shared_names} affect every tenant: expected tenant default, got {self.name}")

    def reject_shared_route(self, route: str) -> None:
        """Raise ValueError if only the default tenant receives the requests for `route`."""
        if route in _SHARED_ROUTES and self.name != DEFAULT_TENANT:
            raise ValueError(f"route {route} affects every tenant: expected tenant default, got {self.name}")


class TenantRegistry:
    """The registered tenants. The default tenant always exists, and is first."""

    def __init__(self, catalog: RadarCatalog) -> None:
        self.default = Tenant(DEFAULT_TENANT, DEFAULT_MODEL, GITHUB_ID, catalog)
        self._tenants = {DEFAULT_TENANT: self.default}
        self._github_ids = itertools.count(GITHUB_ID + 1000)

    def __iter__(self) -> Iterator[Tenant]:
        return iter(self._tenants.values())

    def get(self, name: str) -> Tenant | None:
        return self._tenants.get(name)

    def select_tenant(self, predicate: Callable[[Tenant], bool]) -> Tenant:
        """Return the first tenant that satisfies `predicate`, or else the default tenant."""
        return next(filter(predicate, self), self.default)

    def register_tenant(self, name: str) -> Tenant:
        """Add a tenant with default settings. Raise ValueError if `name` is in use or not a DNS label."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", name) or name in self._tenants:
            raise ValueError(f"name must be a DNS label that no tenant has, got {name!r}")
        github_id = next(self._github_ids)
        # Codex looks up a model's tools by name prefix, so it treats this model as the default one.
        model = f"{DEFAULT_MODEL}-{github_id}"
        catalog = replace(self.default.catalog, state=RadarState(), extra_models=(model,))
        self._tenants[name] = Tenant(name, model, github_id, catalog)
        return self._tenants[name]

    def delete_tenant(self, name: str) -> None:
        """Remove a tenant and release its agents. Raise ValueError for the default tenant."""
        if name == DEFAULT_TENANT:
            raise ValueError("the default tenant cannot be deleted")
        self._tenants.pop(name).state.release_agents()

    def list_models(self) -> tuple[str, ...]:
        """Return the model of each tenant except the default one."""
        return tuple(tenant.model for tenant in self if tenant is not self.default)
