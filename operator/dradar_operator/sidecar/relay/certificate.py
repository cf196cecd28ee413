"""A per-Pod CA, with which the relay terminates TLS for hosts whose URL paths the egress proxy must check."""

import errno
import re
import ssl
import subprocess
from pathlib import Path

from dradar_operator.sidecar.jobs.safe_fs import write_atomically

SYSTEM_CA_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")

_OPENSSL_COMMAND = "openssl req -config /dev/null -x509 -days 365 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
_CA_EXTENSIONS = ("basicConstraints=critical,CA:TRUE,pathlen:0", "keyUsage=critical,keyCertSign")
_LEAF_EXTENSIONS = (
    "basicConstraints=critical,CA:FALSE",
    "keyUsage=critical,digitalSignature",
    "extendedKeyUsage=serverAuth",
    "authorityKeyIdentifier=keyid",
)


def create_server_context(hosts: list[str], key_directory: Path, ca_bundle: Path) -> ssl.SSLContext:
    """Return a context with a new certificate for `hosts`.

    The first call also creates the CA, and writes it with the system's root certificates to `ca_bundle`.
    """
    for host in hosts:
        if not re.fullmatch(r"[a-z0-9_][-a-z0-9_.]{0,252}", host):
            raise ValueError(f"intercept: expected a host name or an IPv4 address, got {host!r}")
    key_directory.mkdir(mode=0o700, exist_ok=True)
    if not ca_bundle.exists():
        _issue_certificate(key_directory, "ca", _CA_EXTENSIONS)
        write_atomically(ca_bundle, SYSTEM_CA_BUNDLE.read_bytes() + (key_directory / "ca.pem").read_bytes(), 0o644)
    alt_names = ",".join(f"IP:{host}" if re.fullmatch(r"[0-9.]+", host) else f"DNS:{host}" for host in hosts)
    extensions = (*_LEAF_EXTENSIONS, f"subjectAltName={alt_names}")
    _issue_certificate(key_directory, "relay", extensions, "-CA", "ca.pem", "-CAkey", "ca.key")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    context.load_cert_chain(key_directory / "relay.pem", key_directory / "relay.key")
    return context


def _issue_certificate(directory: Path, name: str, extensions: tuple[str, ...], *signer_options: str) -> None:
    command = [*_OPENSSL_COMMAND.split(), *signer_options, "-subj", f"/CN=dradar egress {name}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    for extension in ("subjectKeyIdentifier=hash", *extensions):
        command += ["-addext", extension]
    process = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if process.returncode:
        raise OSError(errno.EIO, f"openssl exited with code {process.returncode} for {name}: {process.stderr[-500:]}")
