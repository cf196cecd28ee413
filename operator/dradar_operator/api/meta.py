"""The API group's names, the base model, and the metadata that all resources share."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

GROUP = "dradar.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

CAMPAIGN_LABEL = f"{GROUP}/campaign"
TASK_LABEL = f"{GROUP}/task"

Json = dict[str, Any]

ObjectName = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]


class Model(BaseModel):
    """The base of all serialized types. Keys are in camelCase, and unknown keys are ignored."""

    # defer_build shortens start-up: a CLI command uses few of the models that it imports.
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, use_attribute_docstrings=True, defer_build=True
    )

    def to_json(self) -> Json:
        """Return the serialized form, without the fields that are None."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def build_cel_rules(*rules: tuple[str, str]) -> Json:
    """Return the schema extension that makes the API server enforce each (CEL expression, error message) pair."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in rules]}


class ObjectMeta(Model):
    """The subset of Kubernetes object metadata that the operator reads."""

    name: str
    namespace: str
    uid: str = ""
    resource_version: str | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []
    owner_references: list[Json] = []


@dataclass(frozen=True)
class PrinterColumn:
    """A column of `kubectl get`."""

    name: str
    path: str
    """The JSONPath of the value."""
    type: str = "string"
    wide: bool = False
    """Whether only `-o wide` shows the column."""


AGE_COLUMN = PrinterColumn("Age", ".metadata.creationTimestamp", "date")


class Resource(Model):
    """A namespaced Kubernetes object. The class name is its kind."""

    api_version: ClassVar[str] = API_VERSION
    plural: ClassVar[str]
    short_name: ClassVar[str]
    columns: ClassVar[tuple[PrinterColumn, ...]] = ()

    metadata: ObjectMeta

    @classmethod
    def get_kind(cls) -> str:
        return cls.__name__

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def is_deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    def to_json(self) -> Json:
        return {"apiVersion": self.api_version, "kind": self.get_kind(), **super().to_json()}

    def to_owner_reference(self) -> Json:
        """Return an owner reference that names this object as the controller."""
        identity = {"apiVersion": self.api_version, "kind": self.get_kind(), "name": self.name, "uid": self.uid}
        return {**identity, "controller": True}
