"""A reference to content in a campaign's evidence."""

from dradar_operator.api.meta import Model


class BlobRef(Model):
    """A byte range of an evidence file, with the SHA-256 digest of that range.

    The Python names `size` and `sha256` and their order enter each task's digest, so they must not change.
    """

    path: str
    offset: int = 0
    size: int
    sha256: str
