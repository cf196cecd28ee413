"""The record of what an image tag resolved to in a campaign."""

from dradar_operator.api.meta import Model


class ResolvedImage(Model):
    """The digest and process defaults of an image, as observed in the first Pod that ran it."""

    reference: str
    """The image reference in the form NAME@DIGEST."""
    uid: int
    gid: int
    home: str
    workdir: str
