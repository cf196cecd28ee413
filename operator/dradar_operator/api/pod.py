"""The subset of a Pod that the operator caches: its metadata and part of its status."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from dradar_operator.api.meta import Model, Resource


class StatusDetail(Model):
    """The explanatory fields that Pod statuses, Pod conditions and container states share."""

    reason: str = ""
    message: str = ""
    exit_code: int | None = None


class ContainerState(Model):
    """The state of a container. At most one field is set."""

    waiting: StatusDetail | None = None
    running: StatusDetail | None = None
    terminated: StatusDetail | None = None


class ContainerStatus(Model):
    name: str
    image: str = ""
    image_id: Annotated[str, Field(alias="imageID")] = ""
    state: ContainerState = ContainerState()


class PodCondition(StatusDetail):
    type: str
    status: str


class PodStatus(StatusDetail):
    phase: str = "Pending"
    start_time: datetime | None = None
    conditions: list[PodCondition] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []


class Pod(Resource):
    api_version = "v1"
    plural = "pods"

    status: PodStatus = PodStatus()
