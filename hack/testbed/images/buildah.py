"""The container engine for hosts without Docker: buildah, with a store in the project's cache."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from testbed import locks, packages
from testbed.images import ca_bundle, debian
from testbed.images.build_inputs import BuildInputs
from testbed.images.image import LocalImage
from testbed.paths import CACHE_DIRECTORY, SYSTEM_PATH
from testbed.process import Argument, ToolingError, log_progress, run

_STORE_DIRECTORY = CACHE_DIRECTORY / "buildah/store"
_RUN_DIRECTORY = CACHE_DIRECTORY / "buildah/run"
_STORE_OPTION = "overlay.skip_mount_home=true"  # otherwise the store stays bind-mounted on itself
_BUILD_FLAGS = ("--isolation=chroot", "--pull-never")


class Buildah:
    def __init__(self) -> None:
        packages.ensure_debian_packages(("buildah", "mmdebstrap", "skopeo"))

    def ensure_base_image(self, official_name: str) -> str:
        name = official_name.replace(":", "-")
        if official_name == debian.IMAGE_NAME:
            return self.import_archive(name, debian.write_root_archive, f"--env=PATH={SYSTEM_PATH}", "--cmd=bash").id
        match = re.fullmatch(rf"python:([\d.]+)-slim-{debian.SUITE}", official_name)
        if not match:
            raise ToolingError(f"without Docker, there is no substitute for the base image {official_name}")

        def build_python_image(reference: str, context_directory: Path) -> None:
            debian.write_python_context(context_directory, match[1])
            base_flag = f"--build-arg=BASE={self.ensure_base_image(debian.IMAGE_NAME)}"
            _run_buildah("build", *_BUILD_FLAGS, base_flag, "--tag", reference, context_directory)

        return self._ensure_image(name, build_python_image).id

    def import_archive(self, name: str, write_archive: Callable[[Path], None], *config_flags: str) -> LocalImage:
        """Return the single-layer image `name`, and create it if needed. `config_flags` are for `buildah config`."""

        def commit_archive(reference: str, temporary_directory: Path) -> None:
            archive = temporary_directory / "root.tar"
            write_archive(archive)
            container = _run_buildah("from", "scratch").stdout.strip()
            try:
                _run_buildah("add", container, archive, "/")
                _run_buildah("config", *config_flags, container)
                _run_buildah("commit", container, reference)
            finally:
                _run_buildah("rm", container)

        return self._ensure_image(name, commit_archive)

    def find_image(self, reference: str) -> str | None:
        # Unlike `buildah images`, this reads no other image, which a concurrent build may be writing.
        result = _run_buildah("inspect", "--type=image", "--format={{.FromImageID}}", reference, check=False)
        return result.stdout.strip() or None

    def build_image(self, inputs: BuildInputs, reference: str, flags: list[str]) -> None:
        with ca_bundle.open_volume_flags() as volume_flags:
            build_flags = (*_BUILD_FLAGS, "--layers", "--force-rm", *flags, *volume_flags)
            _run_buildah("build", *build_flags, "--file", inputs.dockerfile, "--tag", reference, inputs.context)

    def list_references(self) -> list[str]:
        images = json.loads(_run_buildah("images", "--json").stdout)
        images.sort(key=lambda image: image["created"], reverse=True)
        return [name for image in images for name in image["names"] or ()]

    def remove_images(self, references: list[str]) -> None:
        if references:
            _run_buildah("rmi", *references, check=False)
        # Build stages have no name, so they are pruned by age.
        if stage_ids := _run_buildah("images", "--quiet", "--filter=dangling=true,until=336h").stdout.split():
            _run_buildah("rmi", *stage_ids, check=False)

    def push_image(self, image_id: str, destination: str, *, loopback: bool) -> str:
        # --preserve-digests leaves the layers uncompressed, which is much faster on the loopback interface.
        flags = ("--dest-tls-verify=false", "--preserve-digests") if loopback else ()
        source = f"containers-storage:[overlay@{_STORE_DIRECTORY}+{_RUN_DIRECTORY}:{_STORE_OPTION}]@{image_id}"
        with tempfile.NamedTemporaryFile("r") as digest_file:
            run(
                "skopeo", "copy", "--quiet", "--digestfile", digest_file.name, *flags, source, f"docker://{destination}"
            )
            return digest_file.read()

    def _ensure_image(self, name: str, create_image: Callable[[str, Path], None]) -> LocalImage:
        """Return the image `name`. If it is absent, call `create_image` with its reference and an empty directory."""
        reference = f"localhost/{name}:latest"
        with locks.acquire_lock(f"build-{name}"):
            if not (image_id := self.find_image(reference)):
                log_progress(f"Building {name}")
                with tempfile.TemporaryDirectory() as temporary_directory:
                    create_image(reference, Path(temporary_directory))
                image_id = self.find_image(reference)
        assert image_id
        return LocalImage(name, image_id, self)


def _run_buildah(*arguments: Argument, check: bool = True) -> subprocess.CompletedProcess[str]:
    store_flags = ("--storage-driver=overlay", f"--root={_STORE_DIRECTORY}", f"--runroot={_RUN_DIRECTORY}")
    return run("buildah", *store_flags, f"--storage-opt={_STORE_OPTION}", *arguments, check=check)
