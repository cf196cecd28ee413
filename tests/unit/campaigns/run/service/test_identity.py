"""Reading the scoring identity from its Secret."""

import base64
from types import SimpleNamespace

import pytest

from dradar_operator.campaigns.run.service.identity import read_identity
from dradar_operator.controller.errors import RetryableError


class FakeSecretClient:
    def __init__(self, values):
        self._data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}

    async def request_json(self, _method, _path):
        return {"data": self._data}


async def read_secret_values(**values):
    run = SimpleNamespace(namespace="team", spec=SimpleNamespace(scoring_secret="scoring"))
    return await read_identity(FakeSecretClient(values), run)


async def test_identity_builds_header_and_omits_key_from_repr():
    identity = await read_secret_values(GITHUB_ID="42\n", scoring_key="\ufeffs3cret\r\n")
    assert identity.authorization == "DRadar-Scoring 42:s3cret"
    assert "s3cret" not in repr(identity)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scoring_key": "s3cret"}, "no value for github_id"),
        ({"github_id": "42", "scoring_key": " "}, "no value for scoring_key"),
        ({"github_id": "s3cret", "scoring_key": "s3cret"}, "not a number"),
        ({"github_id": "42", "scoring_key": '"s3cret"'}, "more than the bare key"),
        ({"github_id": "42", "scoring_key": "s3cret\nX-Other: 1"}, "more than the bare key"),
    ],
)
async def test_malformed_secret_error_has_hint_and_omits_value(values, message):
    with pytest.raises(RetryableError, match=f"{message}.*Start Radar Bench") as error:
        await read_secret_values(**values)
    assert "s3cret" not in str(error.value)
