"""Builds images, concurrently, and only if their inputs have changed."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from testbed import locks
from testbed.images import docker
from testbed.images.build_inputs import BuildInputs
from testbed.images.buildah import Buildah
from testbed.images.image import ContainerEngine, LocalImage
from testbed.paths import ROOT
from testbed.process import ToolingError, log_progress

# Enough to switch between two branches, or to undo an edit, without a rebuild.
MAX_VERSIONS_PER_IMAGE = 3

# Builds share this lock. Pruning holds it exclusively, because a build may use any stored layer.
_STORE_LOCK = "images"


def build_image(directory: str, stage: str | None = None, *, fresh: bool = False, context: Path = ROOT) -> LocalImage:
    """Build <context>/images/<directory>/Dockerfile, or one stage of it. `fresh` uses no cached layer."""
    return _build_all([BuildInputs(directory, stage, context)], fresh=fresh)[0]


def build_images(names: Iterable[str]) -> list[LocalImage]:
    """Build images concurrently. A name is `DIRECTORY` or `DIRECTORY:STAGE`."""
    name_parts = (name.partition(":") for name in names)
    return _build_all([BuildInputs(directory, stage or None) for directory, _, stage in name_parts], fresh=False)


def _build_all(builds: list[BuildInputs], *, fresh: bool) -> list[LocalImage]:
    for inputs in builds:
        if not inputs.dockerfile.is_file():
            raise ToolingError(f"images/{inputs.directory}/Dockerfile does not exist")
    engine = _get_engine()
    # One thread for each image: most of them wait for a base image or for a shared layer.
    with locks.acquire_lock(_STORE_LOCK, shared=True), ThreadPoolExecutor(len(builds)) as executor:
        results = list(executor.map(lambda inputs: _ensure_image(engine, inputs, fresh=fresh), builds))
    if new_references := [reference for _, reference in results if reference]:
        with locks.acquire_lock(_STORE_LOCK):
            _prune_old_versions(engine, new_references)
    return [image for image, _ in results]


def _ensure_image(engine: ContainerEngine, inputs: BuildInputs, *, fresh: bool) -> tuple[LocalImage, str | None]:
    """Return the image and, if it had to be built, its reference."""
    base = engine.ensure_base_image(inputs.base)
    reference = f"localhost/{inputs.image_name}:{inputs.compute_fingerprint(base)}"
    # Images with the same first step are built sequentially, so that the later ones find its layer in the cache.
    with locks.acquire_lock(f"build-{inputs.first_step_hash}"):
        if not fresh and (image_id := engine.find_image(reference)):
            return LocalImage(inputs.image_name, image_id, engine), None
        log_progress(f"Building {inputs.image_name}")
        flags = [f"--build-arg=BASE={base}"]
        flags += [f"--build-arg={name}={os.environ[name]}" for name in inputs.hub_variables if name in os.environ]
        flags += [f"--target={inputs.stage}"] if inputs.stage else []
        flags += ["--no-cache"] if fresh else []
        engine.build_image(inputs, reference, flags)
    if image_id := engine.find_image(reference):
        return LocalImage(inputs.image_name, image_id, engine), reference
    raise ToolingError(f"the build succeeded, but the image {reference} does not exist")


def _prune_old_versions(engine: ContainerEngine, new_references: list[str]) -> None:
    stored_references, old_references = engine.list_references(), []
    for reference in new_references:
        prefix = f"{reference.partition(':')[0]}:"
        versions = [other for other in stored_references if other.startswith(prefix) and other != reference]
        old_references += versions[MAX_VERSIONS_PER_IMAGE - 1 :]
    engine.remove_images(old_references)


@cache
def _get_engine() -> ContainerEngine:
    return docker.Docker() if docker.is_available() else Buildah()
