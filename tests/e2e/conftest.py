"""Fixtures of the end-to-end tests: one shared installation, and a namespace and a fake DRadar tenant for each test."""

import os
import pickle
import re
import secrets
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from testbed import ToolingError, open_cluster
from testbed.eval_client import EvalClient
from testbed.fake_services import FakeServices
from testbed.git_host import GitHost
from testbed.installation import OPERATOR_NAMESPACE, RELEASE, open_installation
from testbed.namespace_client import NamespaceClient
from testbed.node.provider import DockerFreeProvider
from testbed.process import wait_until
from testbed.providers import choose_provider
from tests.e2e import scheduling

RUN_TASK_STAGES = ("full", "no-node", "no-roots")
OPTIONAL_CHART_IMAGES = ("toolbox", "embedder", "claude-code", "opencode", "pi")
EVAL_TASK_IMAGES = {
    "bare": "fake-task-bare:plain",
    "unprivileged": "fake-task-bare:unprivileged",
    "project": "fake-project",
}

_INSTALLATION = pytest.StashKey()
_HAS_FAILED = pytest.StashKey()


def _get_cluster_options(config):
    return config.getoption("--own-kubeconfig"), config.getoption("--registry")


def _ensure_installation(config):
    """Return the installation. The first call creates it, and it lasts until pytest exits."""
    if _INSTALLATION not in config.stash:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        cluster = stack.enter_context(open_cluster(*_get_cluster_options(config)))
        config.stash[_INSTALLATION] = stack.enter_context(
            open_installation(cluster, RUN_TASK_STAGES, OPTIONAL_CHART_IMAGES, list(EVAL_TASK_IMAGES.values()))
        )
    return config.stash[_INSTALLATION]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Pass the installation, which pytest-xdist's controlling process owns, to a worker."""
    try:
        node.workerinput["installation"] = pickle.dumps(_ensure_installation(node.config))
    except ToolingError as error:
        pytest.exit(f"cannot set up the end-to-end tests: {error}", returncode=1)


def pytest_collection_modifyitems(config, items):
    if not isinstance(choose_provider(*_get_cluster_options(config)), DockerFreeProvider):
        unsupported = [item for item in items if item.get_closest_marker("own_node")]
        config.hook.pytest_deselected(items=unsupported)
        items[:] = [item for item in items if item not in unsupported]
    items[:] = scheduling.sort_tests(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", "an end-to-end test must not be skipped"
    if report.failed:
        item.stash[_HAS_FAILED] = True
    return report


@pytest.fixture(scope="session")
def installation(pytestconfig):
    if hasattr(pytestconfig, "workerinput"):
        return pickle.loads(pytestconfig.workerinput["installation"])
    return _ensure_installation(pytestconfig)


@pytest.fixture(scope="session")
def cluster(installation):
    return installation.cluster


@pytest.fixture(scope="session")
def images(installation):
    """The references of the images for evaluation tasks."""
    names = EVAL_TASK_IMAGES | {"debian": "fake-task:full"}
    return SimpleNamespace(**{key: installation.image_references[name] for key, name in names.items()})


@pytest.fixture(autouse=True)
def conflict_locks(request):
    with scheduling.hold_locks(request.node):
        yield


@pytest.fixture
def admin(cluster):
    return NamespaceClient(cluster, OPERATOR_NAMESPACE)


def _generate_name(item):
    prefix = re.sub(r"[^a-z0-9]+", "-", item.name.lower().removeprefix("test_"))[:40].strip("-")
    return f"{prefix}-{secrets.token_hex(3)}"


@pytest.fixture
def dradar(request, cluster):
    """The test's tenant of the fake services. The test fails if the operator violates DRadar's contract."""
    default_tenant = FakeServices(cluster)
    with ExitStack() as stack:
        if scheduling.is_default_tenant_test(request.node):
            tenant = default_tenant
            tenant.reset_state()
            stack.callback(tenant.reset_state)
        else:
            tenant = stack.enter_context(default_tenant.open_tenant(_generate_name(request.node)))
        tenant.update_settings(selection="rotation")
        yield tenant
        # The default tenant records the requests that identify no other tenant.
        assert tenant.state["violations"] == default_tenant.state["violations"] == []


@contextmanager
def _open_namespace(item, installation, tenant):
    user = NamespaceClient(installation.cluster, _generate_name(item), tenant.model)
    installation.create_user_namespace(user.namespace, tenant.github_id)
    yield user
    if _HAS_FAILED in item.stash:
        admin = NamespaceClient(installation.cluster, OPERATOR_NAMESPACE)
        log_lines = admin.run_kubectl("logs", f"deployment/{RELEASE}", check=False).stdout.splitlines()
        print(*[line for line in log_lines if user.namespace in line or '"ERROR"' in line][-60:], sep="\n")
        print(user.run_kubectl("get", "dradar,pods").stdout)
    # Wait for the tasks to end, so that no agent calls the model after its tenant is reset or deleted.
    user.run_kubectl("delete", "dradar", "--all", "--timeout=300s")
    user.run_kubectl("delete", "namespace", user.namespace, "--wait=false", "--ignore-not-found")


@pytest.fixture
def create_user(request, installation, dradar):
    """Create a namespace whose runs use the test's tenant, and return its client."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(_open_namespace(request.node, installation, dradar))


@pytest.fixture
def user(create_user):
    return create_user()


@pytest.fixture
def held_agent(user, dradar):
    """The run `r`, whose only task `r-1` has an agent that has made its edit and waits for the model's last answer."""
    dradar.update_settings(hold=True)
    user.apply_run()
    dradar.wait_for_held_agents(1)


@pytest.fixture
def eval_client(request, installation, images, tmp_path):
    with _open_namespace(request.node, installation, FakeServices(installation.cluster)) as user:
        yield EvalClient(user, tmp_path / "tasks", images.bare)


@pytest.fixture
def git_host(cluster, images):
    return GitHost(cluster, images.bare, f"git-host-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}")


@pytest.fixture
def download_evidence(tmp_path):
    """Download the evidence of a campaign or task, and return its directory."""

    def download_to_new_directory(user, name):
        output_directory = tmp_path / secrets.token_hex(4)
        user.run_kubectl("dradar", "evidence", name, "--to", output_directory)
        return output_directory

    return download_to_new_directory


@pytest.fixture
def upgrade_chart(request, installation, create_user):
    """Override Helm values. They are restored before the test's namespaces are deleted."""
    assert scheduling.is_exclusive(request.node), "a test that changes Helm values needs the marker `exclusive`"
    yield lambda **values: installation.install_chart(overrides=values)
    installation.install_chart()


@pytest.fixture
def set_agent_quotas(admin, upgrade_chart):
    """Set the Helm value `limits`, and wait until the operator has loaded it without a restart."""

    def count_reloads():
        return admin.run_kubectl("logs", f"deployment/{RELEASE}").stdout.count("agent quotas changed")

    def upgrade_and_wait(**limits):
        previous_count = count_reloads()
        upgrade_chart(limits=limits)
        wait_until(lambda: count_reloads() > previous_count, "the operator to load the agent quotas")

    return upgrade_and_wait
