"""Pins each image of a campaign to the digest that the first Pod ran."""

import asyncio
import hashlib

from dradar_operator.api.records.resolved_image import ResolvedImage
from dradar_operator.evidence.store import EvidenceStore


class ImagePinner:
    """Serializes writes of ResolvedImage records, so that the first one for an image wins.

    The digest comes from the kubelet, because only the kubelet is certain to have the registry's address and
    credentials.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def pin_image(self, evidence: EvidenceStore, image: str, observed: ResolvedImage) -> ResolvedImage:
        """Return the stored record for `image`. If there is none, store and return `observed`."""
        async with self._lock:
            if pinned := await read_resolved_image(evidence, image):
                return pinned
            await evidence.write_json(_get_record_path(image), {"image": image, **observed.to_json()})
            return observed


async def read_resolved_image(evidence: EvidenceStore, image: str) -> ResolvedImage | None:
    """Return the campaign's record for `image`, or None if no Pod has run it yet."""
    content = await evidence.read(_get_record_path(image))
    return ResolvedImage.model_validate_json(content) if content else None


def replace_tag(image: str, digest: str) -> str:
    """Return `image` in the form NAME@DIGEST."""
    prefix, slash, name = image.rpartition("/")
    return f"{prefix}{slash}{name.partition(':')[0]}@{digest}"


def get_image_digest(reference: str) -> str:
    return reference.rpartition("@")[2]


def _get_record_path(image: str) -> str:
    return f"images/{hashlib.sha256(image.encode()).hexdigest()[:16]}.json"
