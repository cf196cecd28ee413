"""Fixtures that start the fakes in process, and send requests to them."""

import json

import httpx
import pytest

from fakes.api_variants import API_VARIANTS
from fakes.helper_runner import HelperRunner
from fakes.service import serve_fakes
from fakes.state import GITHUB_ID, SCORING_KEY


@pytest.fixture
async def fake_services():
    async with serve_fakes() as services:
        yield services


@pytest.fixture
def helper_runner(fake_services, tmp_path):
    return HelperRunner(fake_services, tmp_path)


@pytest.fixture
async def client(fake_services):
    async with httpx.AsyncClient(
        base_url=fake_services.url, verify=fake_services.create_client_tls_context(), trust_env=False
    ) as http_client:
        yield http_client


@pytest.fixture
def auth_headers():
    return {"Authorization": f"DRadar-Scoring {GITHUB_ID}:{SCORING_KEY}"}


@pytest.fixture
def post_upload(fake_services, client, auth_headers):
    async def send_upload(prepared_upload, *, parts=None, headers=None, **changes):
        return await client.post(
            API_VARIANTS[fake_services.state.settings.api_variant].results_path,
            headers=auth_headers | (headers or {}),
            data={"metadata": json.dumps(prepared_upload.metadata | changes)},
            files={"bundle": ("bundle", prepared_upload.bundle.read_bytes(), prepared_upload.content_type)}
            | (parts or {}),
        )

    return send_upload


@pytest.fixture
def list_violation_codes(fake_services):
    return lambda: [violation.code for violation in fake_services.state.violations]
