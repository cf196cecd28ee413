"""Reads one commit of a remote Git repository as raw objects, so that no attribute or filter alters its files."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from dradar_operator.toolbox.errors import ToolboxError

_URL_PATTERN = re.compile(r"(?P<origin>https?://[^/@\s?#]+)(/[^\s?#]*)?", re.IGNORECASE)
_AUTHENTICATION_ERROR_PATTERN = re.compile(rb"Authentication failed|could not read (Username|Password)|error: 40[13]")
_CREDENTIAL_HELPER = (
    """!print_credentials() { printf 'username=%s\\npassword=%s\\n' "$LOGIN_NAME" "$LOGIN_PASSWORD"; }; """
    "print_credentials"
)
_SHA256_HEX_DIGITS = 64


@dataclass(frozen=True)
class GitCredentials:
    username: str
    password: str


@dataclass(frozen=True)
class GitTreeEntry:
    mode: int
    object_id: str
    size: int
    path: str


class RemoteRepository:
    """A remote at `url`, fetched into the bare repository `git_directory`."""

    def __init__(self, git_directory: Path, url: str, credentials: GitCredentials | None) -> None:
        url_match = _URL_PATTERN.fullmatch(url)
        if not url_match:
            raise ToolboxError("The Git URL must be http(s)://HOST/PATH, with no query. Put credentials in a Secret.")
        self._url = url
        self._credentials = credentials
        self._env = {
            **os.environ,
            "LC_ALL": "C",
            "GIT_DIR": str(git_directory),
            "GIT_ALLOW_PROTOCOL": "http:https",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": "120",
        }
        if credentials:
            self._env |= {
                "GIT_CONFIG_COUNT": "1",
                # Scoped to the origin, so that a redirect to another host does not receive the credentials.
                "GIT_CONFIG_KEY_0": f"credential.{url_match['origin']}.helper",
                "GIT_CONFIG_VALUE_0": _CREDENTIAL_HELPER,
                "LOGIN_NAME": credentials.username,
                "LOGIN_PASSWORD": credentials.password,
            }

    def fetch_commit(self, commit: str) -> None:
        """Fetch `commit`, without its history if the server allows that. Raise ToolboxError on failure."""
        object_format = "sha256" if len(commit) == _SHA256_HEX_DIGITS else "sha1"
        self._get_git_output("init", "--bare", f"--object-format={object_format}")
        fetch_arguments = ("fetch", "--quiet", "--no-tags", "--no-auto-gc")
        process = self._run_git(*fetch_arguments, "--depth=1", self._url, commit)
        # Some servers serve only the commits that refs point to, and the dumb protocol has no shallow fetch.
        if process.returncode and not _AUTHENTICATION_ERROR_PATTERN.search(process.stderr):
            process = self._run_git(*fetch_arguments, "--update-shallow", self._url, "+refs/*:refs/fetched/*")
        if process.returncode:
            raise ToolboxError(self._describe_fetch_error(process.stderr))
        if self.get_object_type(commit) != "commit":
            raise ToolboxError(f"{self._url} has no commit {commit}. Check the ID, and that the commit is pushed.")

    def get_object_type(self, revision: str) -> str:
        """Return the type of the object, or an empty string if it does not exist."""
        return self._run_git("cat-file", "-t", revision).stdout.decode().strip()

    def get_commit_time(self, commit: str) -> int:
        return int(self._get_git_output("show", "--no-patch", "--format=%ct", commit))

    def list_tree(self, tree: str) -> Iterator[GitTreeEntry]:
        """Yield the entries of `tree` recursively, including its directories."""
        for line in self._get_git_output("ls-tree", "-r", "-t", "-z", "--long", tree).split(b"\0")[:-1]:
            metadata, _, path = os.fsdecode(line).partition("\t")
            mode, object_type, object_id, size = metadata.split()
            yield GitTreeEntry(int(mode, 8), object_id, int(size) if object_type == "blob" else 0, path)

    @contextmanager
    def open_blobs(self, entries: list[GitTreeEntry]) -> Iterator[Iterator[IO[bytes]]]:
        """Provide one stream per entry. The caller must read exactly `entry.size` bytes before advancing."""
        pipe = subprocess.PIPE
        with subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe, env=self._env) as process:
            assert process.stdin
            assert process.stdout
            yield _iterate_blobs(entries, process.stdin, process.stdout)

    def _get_git_output(self, *arguments: str) -> bytes:
        process = self._run_git(*arguments)
        if process.returncode:
            raise ToolboxError(f"git {arguments[0]} failed: {self._extract_error_line(process.stderr)}")
        return process.stdout

    def _run_git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", *arguments], env=self._env, stdin=subprocess.DEVNULL, capture_output=True)

    def _describe_fetch_error(self, stderr: bytes) -> str:
        url = self._url
        if not _AUTHENTICATION_ERROR_PATTERN.search(stderr):
            return f"Cannot fetch {url} ({self._extract_error_line(stderr)}). Check the URL and the Pods' access to it."
        if self._credentials and b"could not read" in stderr:
            return f"{url} redirects to another host, which does not receive the Secret. Use the final URL."
        if self._credentials:
            return f"{url} rejects the Secret's username and password. Check them and their read permission."
        return f"{url} requires credentials. Check the URL, or name a Secret with the keys username and password."

    def _extract_error_line(self, stderr: bytes) -> str:
        """Return the last line of `stderr`, with the password redacted."""
        line = stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("fatal: ")
        return (line.replace(self._credentials.password, "***") if self._credentials else line)[:300]


def _iterate_blobs(entries: list[GitTreeEntry], stdin: IO[bytes], stdout: IO[bytes]) -> Iterator[IO[bytes]]:
    for entry in entries:
        stdin.write(f"{entry.object_id}\n".encode())
        stdin.flush()
        if stdout.readline() != f"{entry.object_id} blob {entry.size}\n".encode():
            raise ToolboxError(f"The repository lacks blob {entry.object_id} of {entry.path}. Check it with git fsck.")
        yield stdout
        stdout.read(1)  # the newline after the blob
