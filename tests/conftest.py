"""Command-line options of the test suite. pytest reads options only from the top-level conftest.py."""


def pytest_addoption(parser):
    group = parser.getgroup("dradar", "the end-to-end tests use a local cluster, unless both of these are given")
    group.addoption("--own-kubeconfig", metavar="FILE", help="an external cluster that has no real runs")
    group.addoption("--registry", metavar="PREFIX", help="the registry to push images to for that cluster")
