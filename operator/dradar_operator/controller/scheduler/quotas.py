"""The admin's quotas on running agents. They are in a ConfigMap, so that a change needs no restart."""

import logging
import math
from typing import Annotated

import yaml
from pydantic import ConfigDict, Field, ValidationError

from dradar_operator.api.meta import Model
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.kube.client import KubeClient, KubeError

logger = logging.getLogger(__name__)

CONFIG_MAP_KEY = "limits.yaml"

Quota = Annotated[int, Field(ge=0)]


class AgentQuotas(Model):
    """None means unlimited. An entry in `namespaces` overrides `agents_per_namespace`."""

    model_config = ConfigDict(extra="forbid")

    agents: Quota | None = None
    agents_per_namespace: Quota | None = None
    namespaces: dict[str, Quota] = {}

    @property
    def cluster_quota(self) -> float:
        return math.inf if self.agents is None else self.agents

    def get_namespace_quota(self, namespace: str) -> float:
        quota = self.namespaces.get(namespace, self.agents_per_namespace)
        return math.inf if quota is None else quota


ZERO_QUOTAS = AgentQuotas(agents=0)


async def read_quotas(kube: KubeClient, settings: OperatorSettings) -> AgentQuotas | None:
    """Return the quotas, or None if the ConfigMap is unreadable or invalid, so that a typo never lifts a quota."""
    name = f"{settings.service}-limits"
    try:
        config_map = await kube.request_json("GET", f"/api/v1/namespaces/{settings.namespace}/configmaps/{name}")
        return AgentQuotas.model_validate(yaml.safe_load(config_map["data"][CONFIG_MAP_KEY]) or {})
    except (KubeError, KeyError, yaml.YAMLError, ValidationError) as error:
        logger.error("cannot read %s in ConfigMap %s; keeping the previous quotas: %s", CONFIG_MAP_KEY, name, error)
        return None
