"""Writes Squid's runtime directory. It runs as an init container, so Squid never mounts the controller's TLS key."""

import argparse
import shutil
import sys
from pathlib import Path
from string import Template

from dradar_operator.protocol.egress.tokens import derive_signing_key

_DEFAULT_ERROR_PAGES = Path("/usr/share/squid/errors/templates")


def write_runtime_directory(tls_key_file: Path, settings_directory: Path, runtime_directory: Path) -> None:
    """Write the token signing key, the error pages and squid.conf."""
    (runtime_directory / "key").write_bytes(derive_signing_key(tls_key_file.read_bytes()))
    _write_error_pages(runtime_directory / "errors")
    extra_ca_file = settings_directory / "extra-ca.pem"
    template = Template(Path(__file__).with_name("squid.conf").read_text())
    config = template.substitute(
        python=sys.executable,
        runtime_directory=runtime_directory,
        settings_directory=settings_directory,
        extra_ca=f"cafile={extra_ca_file}" if extra_ca_file.read_text().strip() else "",
    )
    (runtime_directory / "squid.conf").write_text(config)


def _write_error_pages(directory: Path) -> None:
    """Replace Squid's default pages, which quote the request and so would reveal the egress token."""
    directory.mkdir(exist_ok=True)
    shutil.copyfile(_DEFAULT_ERROR_PAGES / "error-details.txt", directory / "error-details.txt")
    for page in _DEFAULT_ERROR_PAGES.glob("ERR_*"):
        (directory / page.name).write_text(f"The egress proxy could not serve this request: {page.name}\n")
    (directory / "ERR_ACCESS_DENIED").write_text("Refused by the egress proxy. %o\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tls_key_file", type=Path, help="the controller's TLS private key")
    parser.add_argument("settings_directory", type=Path, help="contains extra.conf and extra-ca.pem, possibly empty")
    parser.add_argument("runtime_directory", type=Path, help="the output directory")
    write_runtime_directory(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
