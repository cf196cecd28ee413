"""Verifies DRadar's skill document, which is the text of the contract, before a run starts."""

import hashlib
import re

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import SkillRecord
from dradar_operator.campaigns.run.responses.json_fields import find_value, parse_object
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.errors import build_fetch_error
from dradar_operator.controller.errors import CampaignTerminalError
from dradar_operator.evidence.store import EvidenceStore

SKILL_PATH = "/skill/dradar.md"
SKILL_MANIFEST_PATH = "/v2/dradar.json"
IMPLEMENTED_SHA256 = "9dc2d9be30506595eceb43de8660fde63032793e5bc974d1661797367b0f2af6"

_DOCUMENT_PATTERN = re.compile(rb"\A---\r?\n(?P<frontmatter>.*?)\r?\n---\r?\n\s*\S", re.DOTALL)
_NAME_PATTERN = re.compile(rb"^name:[ \t]*(['\"]?)dradar\1\s*$", re.MULTILINE)


async def verify_skill(client: RadarClient, evidence: EvidenceStore) -> SkillRecord:
    """Fetch the document, verify it against its manifest, and store both. Raise CampaignTerminalError on failure."""
    document = await _fetch_file(client, SKILL_PATH)
    manifest_content = await _fetch_file(client, SKILL_MANIFEST_PATH)
    match = _DOCUMENT_PATTERN.match(document)
    if not (match and _NAME_PATTERN.search(match["frontmatter"])):
        raise CampaignTerminalError(
            Reason.SKILL_UNVERIFIED,
            f"{SKILL_PATH} on DRadar's site is not the skill: expected front matter with `name: dradar`, and a body.",
        )
    manifest = parse_object(manifest_content)
    record = SkillRecord(
        sha256=hashlib.sha256(document).hexdigest(),
        size_bytes=len(document),
        source_commit=find_value(manifest, str, "source.commit", "manifest.source.commit"),
    )
    expected_sha256 = find_value(manifest, str, "sha256", "skill.sha256")
    expected_size = find_value(manifest, int, "size_bytes", "skill.size_bytes")
    if (expected_sha256, expected_size) != (record.sha256, record.size_bytes):
        raise CampaignTerminalError(
            Reason.SKILL_UNVERIFIED,
            "DRadar's skill document does not match its manifest in size or SHA-256. An update may be in progress.",
        )
    if record.sha256 != IMPLEMENTED_SHA256:
        record.warning = (
            f"DRadar's skill document has SHA-256 {record.sha256[:12]}, but this release implements "
            f"{IMPLEMENTED_SHA256[:12]}. The contract may have changed."
        )
    await evidence.write("skill/dradar.md", document)
    await evidence.write("skill/dradar.json", manifest_content)
    return record


async def _fetch_file(client: RadarClient, path: str) -> bytes:
    response = await client.fetch_from_site(path)
    if not response.is_success or response.is_html:
        hint = "Check the Helm value dradar.siteUrl and the operator's network."
        raise build_fetch_error(f"{path} on DRadar's site", response, hint)
    return response.content
