"""Fixtures for the dashboard's tests."""

import pytest

from tests.support.dashboard_client import open_dashboard_client
from tests.support.evidence_api_fixture import open_evidence_api


@pytest.fixture
async def evidence_api(tmp_path):
    async with open_evidence_api(tmp_path / "store") as fixture:
        yield fixture


@pytest.fixture
async def client(evidence_api):
    async with open_dashboard_client(evidence_api) as dashboard_client:
        yield dashboard_client
