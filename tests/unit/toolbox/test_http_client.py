"""Proxy selection from the environment."""

import pytest

from dradar_operator.toolbox.http_client import get_https_proxy


@pytest.mark.parametrize(
    ("https_proxy", "no_proxy", "expected"),
    [
        ("http://proxy.test:3128", "fc00::/7,other.test", "http://proxy.test:3128"),
        ("proxy.test:3128", "", "http://proxy.test:3128"),
        ("http://proxy.test:3128", "fc00::/7,.registry.test", None),
        ("http://proxy.test:3128", "eu.registry.test:5000", None),
        ("http://proxy.test:3128", "*", None),
        ("", "", None),
    ],
)
def test_get_https_proxy_follows_https_proxy_and_no_proxy(monkeypatch, https_proxy, no_proxy, expected):
    monkeypatch.setenv("https_proxy", https_proxy)
    monkeypatch.setenv("no_proxy", no_proxy)
    monkeypatch.setenv("all_proxy", "socks5://ignored.test")
    assert get_https_proxy("https://eu.registry.test:5000/v2/") == expected
