"""The user's scoring identity, which authenticates uploads and lookups."""

from dataclasses import dataclass, field

from dradar_operator.api.credentials import parse_identity
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.controller.secrets import parse_secret
from dradar_operator.kube.client import KubeClient

IDENTITY_HINT = "Check your github_id and scoring_key and your account's permissions"

_EXPECTED_KEYS = 'the keys github_id and scoring_key, which the DRadar site shows under "Start Radar Bench"'


@dataclass(frozen=True)
class ScoringIdentity:
    github_id: str
    scoring_key: str = field(repr=False)

    @property
    def authorization(self) -> str:
        """The value of the Authorization header."""
        return f"DRadar-Scoring {self.github_id}:{self.scoring_key}"


async def read_identity(kube: KubeClient, run: DRadarRun) -> ScoringIdentity:
    """Read `run`'s scoring Secret. Raise RetryableError if it is missing or malformed."""
    values = await parse_secret(kube, run.namespace, run.spec.scoring_secret, _EXPECTED_KEYS, parse_identity)
    return ScoringIdentity(*values)
