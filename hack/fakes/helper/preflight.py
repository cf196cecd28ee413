"""The prepare-ca command. Unlike DRadar's, it installs nothing, and connects only to the fake server."""

import argparse
import http.client
import os
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from . import tools
from .files import CommandBlockedError, Json, check_precondition, create_json_file

_OVERRIDE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_TIMEOUT_SECONDS = 10


def prepare_ca(args: argparse.Namespace) -> Json:
    """Check the system's CA certificates and a TLS connection. Write and return the receipt."""
    tools.verify_manifest(args.manifest_sha256)
    tasks = [task for task in tools.load_contracts() if task.fields["project_dir"] == args.project_dir]
    check_precondition(tasks, "unknown_project_dir", f"no task of this library is in {args.project_dir}")
    is_known_digest = args.task_contract_sha256 in (None, *(task.sha256 for task in tasks))
    check_precondition(
        is_known_digest, "contract_mismatch", f"no task has the contract digest {args.task_contract_sha256}"
    )
    tools.check_output_path(args.output, tasks)
    args.output.mkdir()

    receipt: Json = {"uid": os.geteuid(), "install_attempted": False, "model_calls": 0}
    try:
        _check_system_roots()
        receipt |= {"ready_for_model_start": True, "probe_status": _probe_tls(), "error": None}
    except CommandBlockedError as blocked_error:
        receipt |= {"ready_for_model_start": False, "error": blocked_error.error}
    create_json_file(args.output / "CA_PREFLIGHT.json", receipt)
    return receipt


def _check_system_roots() -> None:
    overrides = [name for name in _OVERRIDE_VARIABLES if os.environ.get(name)]
    check_precondition(not overrides, "certificate_override", f"{overrides} override the system's CA certificates")
    # OpenSSL loads a certificate directory lazily, so get_ca_certs() does not list its contents.
    directory = Path(ssl.get_default_verify_paths().openssl_capath)
    has_roots = ssl.create_default_context().get_ca_certs() or any(directory.glob("*.0"))
    check_precondition(has_roots, "system_roots_missing", "this image has no CA roots: its author has to add them")


def _probe_tls() -> int:
    build_config = tools.load_build_config()
    tls_context = ssl.create_default_context(cadata=build_config["ca_pem"])
    server = urlsplit(build_config["origin"]).netloc
    connection = http.client.HTTPSConnection(server, context=tls_context, timeout=_TIMEOUT_SECONDS)
    try:
        connection.request("HEAD", "/")
        return connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        raise CommandBlockedError("tls_probe_failed", str(error)) from error
    finally:
        connection.close()
