"""Detects a rejected scoring identity before a task gets a Pod."""

import hmac
from functools import partial

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.identity import IDENTITY_HINT, ScoringIdentity
from dradar_operator.campaigns.run.service.response_store import ResponseBuffer, load_response, save_response
from dradar_operator.controller.errors import RetryableError
from dradar_operator.evidence.store import EvidenceStore


class IdentityChecker:
    def __init__(self, client: RadarClient, hmac_key: bytes) -> None:
        self._client = client
        self._hmac_key = hmac_key
        self._buffer = ResponseBuffer()

    async def check_identity(
        self, run: DRadarRun, identity: ScoringIdentity, execution_id: str, evidence: EvidenceStore
    ) -> None:
        """Look up `execution_id`, and raise RetryableError on a 401 or 403. Any other response proves nothing.

        The response is stored in `evidence`, so the request is repeated only for a changed identity or after `resume`.
        """
        # The digest is keyed, so that the file name cannot be used to test guesses of the scoring key.
        cache_key = f"identity-check {identity.authorization} {run.status.resumed_at}".encode()
        name = f"identity/reply-{hmac.digest(self._hmac_key, cache_key, 'sha256').hex()[:12]}"
        if (response := await load_response(evidence, name)) is None:
            fetch = partial(self._client.look_up_execution, execution_id, identity)
            save = partial(save_response, evidence, name)
            response = await self._buffer.fetch_and_save(f"{execution_id}/{name}", fetch, save)
        if response.is_auth_error:
            raise RetryableError(
                Reason.IDENTITY_REFUSED,
                f"DRadar returned {response.format_summary()} for the identity in Secret {run.spec.scoring_secret}, so "
                f"no agent is started. {IDENTITY_HINT}, then update the Secret with `kubectl dradar login`.",
            )
