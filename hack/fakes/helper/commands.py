"""The helper's command line. Every command prints one JSON object."""

import argparse
import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from . import bindings, bundle, capture, preflight, progress, tools
from .files import CommandBlockedError, Json

_EX_TEMPFAIL = 75


def main() -> int:
    os.umask(0o077)
    exit_code, result = execute_command(sys.argv[1:])
    print(json.dumps(result))
    return exit_code


def execute_command(arguments: list[str]) -> tuple[int, Json]:
    """Run the command in `arguments`. Return the exit code and the object to print."""
    build_config = tools.load_build_config()
    args = _build_parser(build_config["prepares_ca"], build_config["collects"]).parse_args(arguments)
    try:
        result = args.run(args)
    except CommandBlockedError as blocked_error:
        result = {"error": blocked_error.error}
    except (OSError, ValueError, KeyError, TypeError) as error:
        result = {"error": {"code": "bad_input", "message": f"{type(error).__name__}: {error}"}}
    if error_details := result.get("error"):
        return _EX_TEMPFAIL if "retry_after_seconds" in error_details else 1, result
    return 0, result


@functools.cache
def _build_parser(prepares_ca: bool, collects: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="A fake of DRadar's helper.")
    subparsers = parser.add_subparsers(required=True, dest="command")

    def add_command(
        name: str, run: Callable[[argparse.Namespace], Json], path_flags: str = "", string_flags: str = ""
    ) -> argparse.ArgumentParser:
        """Add a subcommand. `path_flags` and `string_flags` name its required flags, separated by spaces."""
        subparser = subparsers.add_parser(name, allow_abbrev=False)
        subparser.set_defaults(run=run)
        for flags, flag_type in (path_flags, Path), (string_flags, str):
            for flag in flags.split():
                subparser.add_argument(f"--{flag}", type=flag_type, required=True)
        return subparser

    add_command("verify-tools", tools.verify_tools, string_flags="manifest-sha256").add_argument("--label")
    if prepares_ca:
        ca_parser = add_command("prepare-ca", preflight.prepare_ca, "output", "manifest-sha256 project-dir")
        ca_parser.add_argument("--task-contract-sha256", required=not collects)
    if not collects:
        return parser

    bind_parser = add_command("bind-auth", bindings.bind_auth, "root output")
    bind_parser.add_argument("--source", type=Path, action="append", default=[])
    capture_parser = add_command(
        "capture", capture.capture_answer, "root auth-bindings recommendation output", "auth-bindings-sha256"
    )
    capture_parser.add_argument("--exit-confirmed", action="store_true")
    add_command("pack", bundle.pack_bundle, "root auth-bindings capture files output", "auth-bindings-sha256")
    add_command("verify-bundle", bundle.verify_bundle, "bundle", "sha256")

    prepare_parser = add_command("progress-prepare", progress.prepare_report, "output", "execution-id")
    prepare_parser.add_argument("--phase", choices=progress.PHASES, required=True)
    prepare_parser.add_argument("--previous", type=Path)
    source_group = add_command("progress-request", progress.build_request, "report").add_mutually_exclusive_group(
        required=True
    )
    source_group.add_argument("--recommendation", type=Path)
    source_group.add_argument("--registration", type=Path)
    add_command("progress-send", progress.send_report, "report options credentials")
    add_command("progress-ack", progress.acknowledge_report, "report response")
    add_command("progress-check-upload", progress.check_upload, "registration metadata")
    return parser
