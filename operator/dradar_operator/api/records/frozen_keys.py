"""A class decorator that pins the serialized keys of a dataclass or a pydantic model."""

import dataclasses
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel


def freeze_keys[T: type[Any]](*keys: str) -> Callable[[T], T]:
    """Raise TypeError at import unless the class has exactly the fields `keys`, in that order."""

    def check_fields(cls: T) -> T:
        is_model = issubclass(cls, BaseModel)
        names = tuple(cls.model_fields if is_model else (field.name for field in dataclasses.fields(cls)))
        if names != keys:
            raise TypeError(f"{cls.__name__}: stored data depends on the fields {keys}, got {names}")
        return cls

    return check_fields
