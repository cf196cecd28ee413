"""Mounts the host's CA bundle into a buildah build, whose downloads may pass through a TLS proxy."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# These are files because buildah 1.28 cannot set a variable for RUN without also storing it in the image.
_BUNDLE_PATH = "/run/ca-bundle.crt"
_CLIENT_CONFIGS = {
    "/etc/pip.conf": f"[global]\ncert = {_BUNDLE_PATH}\n",
    "/root/.npmrc": f"cafile={_BUNDLE_PATH}\n",
}


@contextmanager
def open_volume_flags() -> Iterator[list[str]]:
    """Yield flags that make pip and npm use the host's CA bundle. The image keeps only empty mount points."""
    bundle = _find_host_bundle()
    if bundle is None:
        yield []
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        sources = {_BUNDLE_PATH: bundle}
        for destination, text in _CLIENT_CONFIGS.items():
            sources[destination] = Path(temporary_directory, Path(destination).name)
            sources[destination].write_text(text)
        yield [f"--volume={source}:{destination}:ro" for destination, source in sources.items()]


def _find_host_bundle() -> Path | None:
    configured_paths = map(os.environ.get, ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"))
    candidates = map(Path, filter(None, (*configured_paths, ssl.get_default_verify_paths().cafile)))
    return next((path.resolve() for path in candidates if path.is_file()), None)
