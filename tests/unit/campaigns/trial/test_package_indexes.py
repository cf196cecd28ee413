"""Tests for the package index variables and the proxy probes."""

from dradar_operator.campaigns.trial.package_indexes import build_index_env
from dradar_operator.campaigns.trial.proxy_probes import build_probes, check_probe_output
from dradar_operator.protocol.egress.policy import IndexRule


def test_index_env_selects_first_index_of_each_format():
    indexes = [("https://a.invalid/simple/", "pypi"), ("https://b.invalid", "pypi"), ("http://c.invalid/go/", "go")]
    env = build_index_env([IndexRule(*fields) for fields in indexes], "/ca")
    assert (env["PIP_INDEX_URL"], env["GOPROXY"]) == ("https://a.invalid/simple/", "http://c.invalid/go")
    assert env["SSL_CERT_FILE"] == "/ca"
    assert not {"npm_config_registry", "PIP_TRUSTED_HOST"} & env.keys()
    assert build_index_env([], "/ca") == {}


def test_check_probe_output_reports_missing_outcomes():
    assert check_probe_output(build_probes([], []), "") == ["Expected the outcomes of 1 proxy probes, got 0."]
