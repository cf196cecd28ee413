"""Reads RHO's four optional input files, from the directory of the rows file. They identify tasks by `instance_id`."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from dradar_operator.formats.swebench.files import (
    InvalidInputError,
    convert_validation_error,
    parse_json,
    read_input_text,
)
from dradar_operator.formats.swebench.grading_overrides import GradingOverrides
from dradar_operator.formats.swebench.row import CommitId, SwebenchRow
from dradar_operator.formats.swebench.split import split_tasks

SELECTION_FILE = "selection.json"
SPLIT_FILE = "split_manifest.json"
IMAGE_IDS_FILE = "images.json"
GRADING_OVERRIDES_FILE = "grading_environment.json"
MAX_FILE_MIB = 8

_LOCAL_IMAGE_ID = re.compile(r"(sha256:)?[0-9a-f]{12,64}")
_PINNED_IMAGE = re.compile(r"\w[\w.:/-]{0,400}@sha256:[0-9a-f]{64}", re.ASCII)


class _SelectionDocument(BaseModel):
    selected_task_ids: Annotated[list[str], Field(min_length=1)]


class _SplitGroups(BaseModel):
    evolution_pool_100: list[str]
    evaluation_100: list[str]


class _RowsChecksum(BaseModel):
    sha256: str


class _SplitManifest(BaseModel):
    split_seed: int = 0
    verified_local_source: _RowsChecksum | None = None
    groups: _SplitGroups


class _ImageEntry(BaseModel):
    image_id: str
    base_commit: CommitId


@dataclass(frozen=True)
class RhoSplit:
    seed: int
    pool: list[str]
    held_out: list[str]


@dataclass(frozen=True)
class RhoInputs:
    coreset: list[str] | None
    split: RhoSplit | None
    images: Mapping[str, str]
    """The images that a cluster can pull, keyed by instance ID."""
    grading_overrides_by_id: Mapping[str, GradingOverrides]
    notes: tuple[str, ...]
    """Warnings for the user about settings that were read but cannot be applied."""
    ids_with_images: frozenset[str] | None = None
    """Every instance ID in images.json, or None if it lists none."""

    def validate_split(self, pool: Sequence[str], held_out: Sequence[str]) -> None:
        """Raise InvalidInputError unless the files are consistent with the split that an evolution will use."""
        if self.split and (self.split.pool, self.split.held_out) != (list(pool), list(held_out)):
            sizes = f"seed {self.split.seed}, a pool of {len(self.split.pool)} and {len(self.split.held_out)} held out"
            raise InvalidInputError(f"{SPLIT_FILE} differs from the campaign's split; use {sizes}, or remove the file.")
        _require_subset(SELECTION_FILE, self.coreset or (), pool, "is not in the pool")
        if self.ids_with_images is not None:
            _require_subset(IMAGE_IDS_FILE, [*(self.coreset or ()), *held_out], self.ids_with_images, "has no entry")


def read_inputs(rows_file: Path, rows: Sequence[SwebenchRow]) -> RhoInputs:
    """Read the files and validate them against `rows`, which must be unfiltered. Raise InvalidInputError if invalid."""
    directory, rows_by_id = rows_file.parent, {row.instance_id: row for row in rows}
    selection = _read_optional_file(directory, SELECTION_FILE, _SelectionDocument)
    manifest = _read_optional_file(directory, SPLIT_FILE, _SplitManifest)
    images = _read_optional_file(directory, IMAGE_IDS_FILE, dict[str, _ImageEntry]) or {}
    overrides = _read_optional_file(directory, GRADING_OVERRIDES_FILE, dict[str, GradingOverrides]) or {}
    coreset = selection.selected_task_ids if selection else None
    for name, task_ids in (SELECTION_FILE, coreset), (IMAGE_IDS_FILE, images), (GRADING_OVERRIDES_FILE, overrides):
        _require_subset(name, task_ids or (), rows_by_id, f"is not in {rows_file.name}")
    if coreset and len(set(coreset)) < len(coreset):
        raise InvalidInputError(f"{SELECTION_FILE} lists a task twice; correct it.")
    pullable_images = _get_pullable_images(images, rows_by_id)
    notes = []
    if local_count := len(images) - len(pullable_images):
        notes.append(f"{IMAGE_IDS_FILE} has local Docker IDs for {local_count} tasks, so their tags are pulled.")
    declared = _verify_manifest(manifest, rows_file, rows_by_id) if manifest else None
    inputs = RhoInputs(coreset, declared, pullable_images, overrides, tuple(notes), frozenset(images) or None)
    if declared:
        inputs.validate_split(declared.pool, declared.held_out)
    return inputs


def _read_optional_file[T](directory: Path, name: str, schema: type[T]) -> T | None:
    if not os.path.lexists(directory / name):
        return None
    try:
        return TypeAdapter(schema).validate_python(parse_json(read_input_text(directory, name, MAX_FILE_MIB), name))
    except ValidationError as error:
        raise convert_validation_error(name, error) from None


def _require_subset(file_name: str, task_ids: Iterable[str], allowed_ids: Collection[str], problem: str) -> None:
    if invalid_ids := sorted(set(task_ids).difference(allowed_ids)):
        raise InvalidInputError(
            f"{file_name}: {invalid_ids[0]} {problem} ({len(invalid_ids)} in total); correct the file or remove it."
        )


def _get_pullable_images(images: Mapping[str, _ImageEntry], rows: Mapping[str, SwebenchRow]) -> dict[str, str]:
    for task_id, entry in images.items():
        if entry.base_commit != (expected := rows[task_id].base_commit):
            raise InvalidInputError(
                f"{IMAGE_IDS_FILE}: expected base_commit {expected} for {task_id}, got {entry.base_commit}; correct it."
            )
        if not (_PINNED_IMAGE.fullmatch(entry.image_id) or _LOCAL_IMAGE_ID.fullmatch(entry.image_id)):
            raise InvalidInputError(
                f"{IMAGE_IDS_FILE}: the image_id of {task_id} is neither an ID nor NAME@sha256:DIGEST; correct it."
            )
    return {task_id: entry.image_id for task_id, entry in images.items() if "@" in entry.image_id}


def _verify_manifest(manifest: _SplitManifest, rows_file: Path, task_ids: Collection[str]) -> RhoSplit:
    if checksum := manifest.verified_local_source:
        with rows_file.open("rb") as file:
            actual = hashlib.file_digest(file, "sha256").hexdigest()
        if actual != checksum.sha256.lower():
            raise InvalidInputError(
                f"{SPLIT_FILE}: expected SHA-256 {checksum.sha256[:64]} for {rows_file.name}, got {actual}; "
                "use the original file, or remove verified_local_source."
            )
    pool, held_out, seed = manifest.groups.evolution_pool_100, manifest.groups.evaluation_100, manifest.split_seed
    _require_subset(SPLIT_FILE, [*pool, *held_out], task_ids, f"is not in {rows_file.name}")
    if set(pool) & set(held_out):
        raise InvalidInputError(f"{SPLIT_FILE} has a task both in the pool and held out; correct it.")
    if split_tasks(task_ids, seed, len(pool), len(held_out)) != (pool, held_out):
        raise InvalidInputError(f"{SPLIT_FILE} does not match seed {seed} applied to {rows_file.name}; regenerate it.")
    return RhoSplit(seed, pool, held_out)
