"""Tests of reading the admin's quotas."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from dradar_operator.controller.scheduler.quotas import AgentQuotas, read_quotas
from tests.support.resource_builders import build_settings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("agents: 3\r\nnamespaces: {a: 0}\r\n", AgentQuotas(agents=3, namespaces={"a": 0})),
        ("agents: null", AgentQuotas()),
        ("agent: 3", None),
        ("agents: -1", None),
        ("agents: [", None),
    ],
)
async def test_read_quotas_returns_none_only_for_invalid_config_map(text, expected):
    kube = SimpleNamespace(request_json=AsyncMock(return_value={"data": {"limits.yaml": text}}))
    assert await read_quotas(kube, build_settings()) == expected
