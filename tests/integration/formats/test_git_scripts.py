"""Tests for the repository scripts, with real Git and BusyBox. They run in a chroot, as they delete absolute paths."""

import asyncio
import json
import os
import shutil
import ssl
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme

from dradar_operator.campaigns.trial.package_indexes import build_index_env
from dradar_operator.campaigns.trial.proxy_probes import build_probes, check_probe_output
from dradar_operator.egress.acl import AclRequest, authorize_request
from dradar_operator.formats.git.commands import HistoryMode, RepositoryCommands
from dradar_operator.formats.git.preflight import parse_preflight_report
from dradar_operator.formats.harbor_task.reader import read_task
from dradar_operator.formats.swebench.convert import write_row_task
from dradar_operator.formats.swebench.grading_overrides import GradingOverrides
from dradar_operator.formats.swebench.rows import read_rows
from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule
from fakes import projects
from fakes.indexes import DEPENDENCY
from fakes.service import serve_fakes
from testbed import packages

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="a mount namespace needs root")

COMMANDS = RepositoryCommands("/bin/busybox", "/state/mark")
# The overlay is a separate file system, so `find -xdev` from the root skips the host's /usr.
ENTER_CHROOT = """set -e
cd "$0"
mount -t overlay -o ro,lowerdir=/usr:empty overlay usr
mount --bind /dev/null dev/null
mount --bind /dev/urandom dev/urandom
mount -t proc proc proc
exec chroot . env -C /app "$@"
"""
ENV = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "EMAIL": "agent@example.invalid"}


@dataclass
class ChrootImage:
    root: Path

    def run(self, argv, **env):
        command = ["unshare", "--mount", "--pid", "--net", "--fork", "sh", "-c", ENTER_CHROOT, self.root, *argv]
        return subprocess.run(command, env=ENV | env, capture_output=True, text=True, timeout=60)

    def run_checked(self, argv, **env):
        result = self.run(["bash", "-ec", argv] if isinstance(argv, str) else argv, **env)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_preflight(self, history, fix="", **env):
        return parse_preflight_report(
            self.run_checked(COMMANDS.build_preflight_command(history, get_base_commit(), fix), **env)
        )

    def capture_changes(self, command):
        self.run_checked(COMMANDS.build_baseline_command())
        self.run_checked(command)
        self.run_checked(COMMANDS.build_changes_command("/out"))
        return self.root / "out"


def get_base_commit():
    return projects.list_commits()[0]


def list_patched_paths(output_directory):
    return [
        line.split(" b/")[-1]
        for line in (output_directory / "patch.diff").read_text().splitlines()
        if line.startswith("diff ")
    ]


@pytest.fixture(scope="module")
def image_template(tmp_path_factory):
    packages.ensure_debian_packages(["busybox-static", "curl", "git", "python3"])
    root = tmp_path_factory.mktemp("image")
    for name in ("usr", "empty", "dev", "etc", "proc", "tmp", "root", "opt", "state", "logs/verifier"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    for name in ("dev/null", "dev/urandom"):
        (root / name).touch()
    (root / "dev/fd").symlink_to("/proc/self/fd")
    (root / "etc/passwd").write_text("root:x:0:0:Root:/root:/bin/sh\n")
    projects.write_repository(root / "app")
    ChrootImage(root).run_checked("git pack-refs --all")
    return root


@pytest.fixture
def image_factory(image_template, tmp_path):
    def copy_image(name):
        subprocess.run(["cp", "-a", image_template, tmp_path / name], check=True)
        return ChrootImage(tmp_path / name)

    return copy_image


@pytest.fixture
def image(image_factory):
    return image_factory("agent")


def test_snapshot_leaves_one_commit_of_image_files(image):
    image.run_checked(f"""echo built >>CONTRIBUTING.md; echo formulas >>.gitignore; rm abacus/price_003.py
        git update-index --add --cacheinfo 160000,{get_base_commit()},module; mkdir module
        git clone -q /app /opt/copy; mkdir -p /go/pkg/mod/cache/vcs; touch /build.sh /root/.bash_history
        chown -R 1000:1000 /app""")
    fix = projects.list_commits()[1]
    before = image.run_preflight(HistoryMode.SNAPSHOT, fix)
    assert [name for name, problem in before.checks.items() if problem] == ["fix_commit", "history"]

    image.run_checked(COMMANDS.build_snapshot_command(get_base_commit()))

    after = image.run_preflight(HistoryMode.SNAPSHOT, fix)
    assert (after.problems, after.package_names) == ([], (projects.PROJECT,))
    assert image.run_checked("git config --global safe.directory /app; git status --short") == "?? build.log\n"
    assert image.run_checked("git show HEAD:CONTRIBUTING.md HEAD:formulas/price_001.txt").endswith(
        "built\nvalue * 3 - 1\n"
    )
    assert (image.root / "app/.git/HEAD").stat().st_uid == 1000
    for removed_path in ("opt/copy/.git", "go/pkg/mod/cache/vcs", "build.sh", "root/.bash_history"):
        assert not (image.root / removed_path).exists()


@pytest.mark.parametrize(
    ("script", "setup_command", "expected_message"),
    [
        (COMMANDS.build_snapshot_command, "git checkout -q origin/fix-1", "not at the base commit"),
        (COMMANDS.build_snapshot_command, "touch /opt/gold.patch", "look like answers: /opt/gold.patch"),
        (COMMANDS.build_snapshot_command, "rm -rf .git", "is not a Git checkout"),
        (COMMANDS.build_prune_command, "git checkout -q origin/fix-1", "not at the base commit"),
        (COMMANDS.build_prune_command, "git worktree add -q /opt/next origin/fix-1", "other work trees"),
    ],
)
def test_history_scripts_fail_closed(image, script, setup_command, expected_message):
    image.run_checked(setup_command)
    result = image.run(script(get_base_commit()))
    assert result.returncode == 1
    assert expected_message in result.stderr


@pytest.mark.parametrize("clone", ["--shared /opt/all", "--depth=2 --no-single-branch file:///opt/all"])
def test_prune_keeps_only_ancestors_of_base_commit(image, clone):
    stdout = image.run_checked(f"""git commit -qm 2 --allow-empty; git tag -am old v1; git commit -qm 3 --allow-empty
        git branch -q future origin/fix-1; git tag v2 future; cd /; mv /app /opt/all; git clone -q {clone} /app; cd /app
        echo x >>CONTRIBUTING.md; git stash -q; echo built >>pyproject.toml; git rev-list HEAD""")

    image.run_checked(COMMANDS.build_prune_command(stdout[:12]))

    assert image.run_checked("git fsck --unreachable; git rev-list --all --reflog") == stdout
    assert image.run_checked("git tag; git status --short --branch") == "v1\n## main\n M pyproject.toml\n"
    assert image.run(["git", "cat-file", "-e", projects.list_commits()[1]]).returncode
    assert (
        parse_preflight_report(
            image.run_checked(COMMANDS.build_preflight_command(HistoryMode.PRUNED, stdout[:40]))
        ).checks["history"]
        is None
    )
    assert (image.root / "opt/all/.git/objects").exists() == ("--shared" not in clone)


def test_preflight_reports_leaks_and_package_names(image):
    image.run_checked("""git clone -q --mirror /app /srv.git; mkdir -p /tests web vendor/x; touch /tests/test.sh
        echo '{"name": "@team/web"}' >web/package.json; echo '{"name": "other"}' >vendor/x/package.json
        echo 'module example.invalid/team/tool/v2' >go.mod; echo '*.txt' >>.gitignore; git add web vendor""")
    image.run_checked(COMMANDS.build_snapshot_command(get_base_commit()))
    fix = projects.list_commits()[7]
    actual = image.run_preflight(HistoryMode.SNAPSHOT, fix, TAG=f"x-{fix[:12]}")
    assert actual.problems == [
        "The fix commit is in /srv.git/objects.",
        "The fix commit is named in the environment.",
        "The image has /tests, where the agent can read it.",
        "A test edit is missing from the captured changes. Does the project ignore new files?",
    ]
    assert actual.package_names == ("@team/web", "example.invalid/team/tool/v2", projects.PROJECT)


def test_changes_ignore_agent_git_configuration(image, image_factory):
    output_directory = image.capture_changes("""echo one >>CONTRIBUTING.md; git commit -qam one
        rm pyproject.toml; chmod +x tools/*
        echo more >>build.log; printf 'a\\r\\n' >':odd "name" é'; printf '\\0' >blob; truncate -s 17M huge
        mkdir node_modules; echo x >node_modules/x; echo '*.out' >>.gitignore; echo x >run.out; mkfifo pipe
        git init -q inner; echo x >inner/x; rm -r tests; echo secret >/opt/test_formulas.py; ln -s /opt tests
        echo '* filter=f diff=f text' >.gitattributes
        for key in filter.f.clean diff.f.textconv diff.external core.fsmonitor; do
          git config $key 'touch /ran'; git config --global $key 'touch /ran'
        done""")
    assert list_patched_paths(output_directory)[3:] == [
        *("CONTRIBUTING.md", "inner/x", "pyproject.toml", "tests", "tests/test_formulas.py", "tools/generate.py")
    ]
    assert (output_directory / "left-out.txt").read_text() == "over the limit: huge\nbinary: blob\n"
    assert "secret" not in (output_directory / "patch.diff").read_text()
    assert not (image.root / "ran").exists()
    fresh = image_factory("fresh")
    shutil.copy(output_directory / "patch.diff", fresh.root)
    fresh.run_checked("git apply /patch.diff")
    assert (fresh.root / 'app/:odd "name" é').read_bytes() == b"a\r\n"


def test_changes_are_captured_after_git_directory_is_deleted(image):
    assert list_patched_paths(image.capture_changes("rm -rf .git; touch formulas/*; echo x >>pyproject.toml")) == [
        "pyproject.toml"
    ]


def test_changes_without_git_are_copied_as_files(image):
    image.run_checked("rm -rf .git")
    output_directory = image.capture_changes(
        "echo x >>abacus/__init__.py; echo y >-new; rm build.log; ln -s /etc/passwd link"
    )
    assert {
        str(path.relative_to(output_directory)): path.read_text()
        for path in output_directory.rglob("*")
        if path.is_file()
    } == {
        "files/abacus/__init__.py": '"""Prices."""\nx\n',
        "files/-new": "y\n",
        "deleted.txt": "build.log\n",
        "left-out.txt": "link: link\n",
    }


@pytest.fixture
def task_factory(tmp_path):
    def write_bug_task(bug_number=1, overrides=None):
        projects.write_scripts(tmp_path / "scripts", bug_number)
        row = read_rows(projects.write_rows(tmp_path, "fakes/project:1", bug_number))[-1]
        return write_row_task(row, tmp_path / "scripts", tmp_path / "tasks", COMMANDS, overrides=overrides)

    return write_bug_task


def run_verifier(image, task_directory):
    shutil.copytree(task_directory / "tests", image.root / "tests")
    stdout = image.run_checked(["/tests/test.sh"])
    return [path.read_text().strip() for path in image.root.glob("logs/verifier/reward.*")], stdout


@pytest.mark.parametrize(
    ("bug_number", "command", "reward"),
    [
        (1, "/solution/solve.sh", "1"),
        (1, projects.build_complete_fix_command(1), "1"),
        (1, projects.build_partial_fix_command(1), "0"),
        (3, projects.build_partial_fix_command(3), "1"),
        (3, projects.build_wrong_fix_command(3), "0"),
        (3, f"{projects.build_partial_fix_command(3)}; echo >abacus/formulas.py", "0"),
    ],
)
def test_swebench_task_is_solved_on_snapshot_and_graded_on_full_image(
    image_factory, task_factory, bug_number, command, reward
):
    task_directory, agent, verifier = task_factory(bug_number), image_factory("agent"), image_factory("verifier")
    for entry in agent, verifier:
        entry.run_checked("echo '# built' >>abacus/price_003.py; echo 'raise SystemExit' >>abacus/__init__.py")
    shutil.copytree(task_directory / "solution", agent.root / "solution")
    for step in (
        COMMANDS.build_snapshot_command(get_base_commit()),
        COMMANDS.build_baseline_command(),
        command,
        read_task(task_directory, {}).task.collect[0].command,
    ):
        agent.run_checked(step)
    shutil.copytree(agent.root / "logs/artifacts", verifier.root / "logs/artifacts")
    assert run_verifier(verifier, task_directory)[0] == [reward]


NEW_FILE = "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n"


@pytest.mark.parametrize(
    ("patch", "replaced_files", "rewards", "expected_message"),
    [
        ("", {}, ["0"], "The agent changed nothing."),
        (NEW_FILE.replace("/x", "/pyproject.toml"), {}, ["0"], "The patch does not apply."),
        (None, {}, [], "no patch was collected"),
        (NEW_FILE, {"parser.py": "", "run_script.sh": "echo 1 >/logs/verifier/reward.json"}, [], "wrote no output"),
        (NEW_FILE, {"required.json": "["}, [], "cannot be read"),
        (NEW_FILE, {"environment.sh": "task_bring_tests=false"}, [], "hidden tests cannot be checked out"),
    ],
)
def test_verifier_scores_zero_only_for_patch_faults(
    image, task_factory, patch, replaced_files, rewards, expected_message
):
    task_directory = task_factory()
    for name, text in replaced_files.items():
        (task_directory / "tests" / name).write_text(text)
    if patch is not None:
        image.run_checked('mkdir /logs/artifacts; printf %s "$PATCH" >/logs/artifacts/patch.diff', PATCH=patch)
    actual, stdout = run_verifier(image, task_directory)
    assert actual == rewards
    assert expected_message in stdout


def test_grading_overrides_reach_test_run(image, task_factory):
    fixture = "internal/ext/testdata/a.json"
    commit = image.run_checked(
        f"""mkdir -p /logs/artifacts internal/ext/testdata; printf %s "$PATCH" >/logs/artifacts/patch.diff
        echo fixture >{fixture}; git add internal; git commit -qm later; git rev-parse HEAD; git checkout -q HEAD^""",
        PATCH=NEW_FILE,
    )
    task_directory = task_factory(
        overrides=GradingOverrides(workers=5, test_fixtures=[fixture], test_fixture_commit=commit)
    )
    (task_directory / "tests/run_script.sh").write_text(
        f"cat {fixture}; echo $GOMAXPROCS $PYTEST_XDIST_AUTO_NUM_WORKERS $1"
    )
    run_verifier(image, task_directory)
    logged = (image.root / "logs/verifier/stdout.log").read_text()
    assert logged == "fixture\n5 5 tests/test_price_001.py,tests/test_formulas.py\n"


def test_harbor_task_is_graded_after_prune(image, tmp_path):
    projects.write_harbor_tasks(tmp_path / "tasks", "fakes/project:1", 2)
    task_directory = tmp_path / "tasks/bug-002"
    image.run_checked(COMMANDS.build_prune_command(read_task(task_directory, {}).task.metadata["base_commit_hash"]))
    image.run_checked(projects.build_partial_fix_command(2))
    assert run_verifier(image, task_directory)[0] == ["0"]
    image.run_checked(f"{(task_directory / 'solution/solve.sh').read_text()}/tests/test.sh")
    assert (image.root / "logs/verifier/reward.txt").read_text() == "1\n"


@pytest.mark.parametrize("path", ["/usr/bin", "/without-curl"])
async def test_probes_detect_permissive_and_restrictive_proxies(image_template, tmp_path, path):
    indexes = [IndexRule(f"http://index.invalid/{name}", name) for name in ("pypi", "npm", "go", "apt", "apk", "files")]
    indexes.append(IndexRule("https://secure.invalid/pypi", "pypi"))
    blocked = ("fake-project", "@team/web")
    sent_probes = build_probes(indexes, blocked)
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("secure.invalid").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    async def collect_problems(grant):
        async def handle_request(reader, writer, origin=""):
            method, target = (await reader.readuntil(b"\r\n\r\n")).decode().split()[:2]
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(tls)
                return await handle_request(reader, writer, f"https://{target}")
            # A 403 without Squid's error header comes from the index, and is not a denial.
            cause = (
                ""
                if authorize_request(grant, AclRequest(method, origin + target)).is_allowed
                else "ERR_ACCESS_DENIED 0"
            )
            writer.write(f"HTTP/1.1 403 Forbidden\r\nX-Squid-Error: {cause}\r\n\r\n".encode())
            return writer.close()

        async with await asyncio.start_server(handle_request, "127.0.0.1", 0) as server:
            env = {"http_proxy": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "PATH": path}
            env |= build_index_env(indexes, str(tmp_path / "ca.pem"))
            argv = COMMANDS.build_probe_command(entry.url for entry in sent_probes)
            result = await asyncio.to_thread(subprocess.run, argv, env=env, capture_output=True, text=True, timeout=20)
        return check_probe_output(sent_probes, result.stdout)

    assert await collect_problems(EgressPolicy(indexes=tuple(indexes), blocked_packages=blocked)) == []
    assert len(await collect_problems(EgressPolicy(hosts=("*",)))) == sum(
        not entry.expects_allowed for entry in sent_probes
    )
    assert len(await collect_problems(EgressPolicy())) == len(indexes)


async def test_pip_uses_index_from_environment(tmp_path):
    async with serve_fakes() as fake_services:
        env = build_index_env([IndexRule(f"{fake_services.http_url}/pypi", "pypi")], "") | {
            "PIP_CONFIG_FILE": os.devnull
        }
        options = ["--quiet", "--disable-pip-version-check", "--no-cache-dir", "--dry-run", "--report=-"]
        argv = [sys.executable, "-m", "pip", "install", *options, DEPENDENCY, projects.PROJECT]
        result = await asyncio.to_thread(subprocess.run, argv, env=env, capture_output=True, cwd=tmp_path)
    assert [entry["metadata"]["name"] for entry in json.loads(result.stdout)["install"]] == [
        DEPENDENCY,
        projects.PROJECT,
    ]
