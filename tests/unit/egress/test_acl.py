"""ACL decisions for hosts and package indexes, and validation of egress policies."""

import pytest

from dradar_operator.egress.acl import AclDecision, AclRequest, authorize_request
from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule

BLOCKED_PACKAGES = ("My_Project", "@team/web.client", "code.example/Owner/repo/v2")


def authorize_download(format_name, path, **options):
    policy = EgressPolicy(
        indexes=(IndexRule("https://index.example/root", format_name),), blocked_packages=BLOCKED_PACKAGES
    )
    return authorize_request(
        policy, AclRequest(options.pop("method", "GET"), f"https://index.example/root/{path}", **options)
    )


@pytest.mark.parametrize(
    ("pattern", "target", "expected"),
    [
        ("Site.Example.", "site.example:8443", True),
        ("site.example", "SITE.example.:443", True),
        ("site.example", "www.site.example:443", False),
        ("site.example", "site.example.other.example:443", False),
        ("site.example", "site.example@other.example:443", False),
        ("*.site.example", "a.b.site.example:443", True),
        ("*.site.example", "site.example:443", False),
        ("*.site.example", "mysite.example:443", False),
        ("192.0.2.1", "192.0.2.1:22", True),
        ("192.0.2.0/24", "192.0.2.9:443", True),
        ("192.0.2.0/24", "192.0.3.9:443", False),
        ("*.2.9", "192.0.2.9:443", False),
        ("0.0.0.0/0", "site.example:443", False),
        ("2001:db8::/32", "[2001:DB8::1]:443", True),
        ("*", "[2001:db8::1]:443", True),
        ("*", "site.example:443", True),
        ("*", "site.example:99999", False),
    ],
)
def test_host_pattern_matches_connect_target(pattern, target, expected):
    assert authorize_request(EgressPolicy(hosts=(pattern,)), AclRequest("CONNECT", target)).is_allowed is expected


@pytest.mark.parametrize("host", ["", "https://site.example", "site.example:443", "a.*.example", "192.0.2.0/33"])
def test_policy_rejects_invalid_host(host):
    with pytest.raises(ValueError, match="expected a host name"):
        EgressPolicy(hosts=(host,))


@pytest.mark.parametrize(
    ("url", "format_name", "expected_message"),
    [
        ("https://index.example", "cargo", "one of pypi, npm"),
        ("index.example/simple", "pypi", "must be http"),
        ("https://me:secret@index.example", "pypi", "no credentials"),
        ("https://index.example/a/../b", "pypi", "dot segment"),
        ("https://index.example/?a", "pypi", "no query"),
        ("https://index.example?a", "pypi", "must be http"),
    ],
)
def test_index_rejects_invalid_url_or_format(url, format_name, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        IndexRule(url, format_name)


@pytest.mark.parametrize(
    ("format_name", "path"),
    [
        ("pypi", "simple/my-project-plugin/"),
        ("pypi", "six"),
        ("pypi", "packages/ab/cd/ef01/my_project_plugin-1.0-py3-none-any.whl.metadata"),
        ("pypi", "cpu/torch-2.1%2Bcpu-cp311-cp311-linux_x86_64.whl"),
        ("npm", "@types%2fmy-project"),
        ("npm", "@team/web/-/web-1.0.0-rc.1.tgz"),
        ("npm", "left-pad/1.3.0"),
        ("go", "code.example/%21owner/repository/@v/v1.0.0+incompatible.zip"),
        ("go", "code.example/other/@latest"),
        ("go", "sumdb/sum.example/lookup/code.example/other@v1.0.0"),
        ("go", "tile/8/0/x001/234.p/5"),
        ("apt", "dists/stable/InRelease"),
        ("apt", "debian/dists/stable/main/binary-amd64/by-hash/SHA256/0a1b"),
        ("apt", "dists/stable/main/i18n/Translation-en.xz"),
        ("apt", "pool/main/g/gcc-12/g%2b%2b_12.2%7erc1-1_amd64.deb"),
        ("apk", "v3.20/main/x86_64/APKINDEX.tar.gz"),
        ("apk", "v3.20/main/x86_64/libstdc++-13.2_git2024-r0.apk"),
        ("archives", "v22.1.0/node-v22.1.0-linux-x64.tar.xz"),
        ("archives", "v22.1.0/SHASUMS256.txt"),
        ("files", "0a1b-code.example:other-v1.zip?Expires=1&Signature=a%2Fb"),
    ],
)
def test_dependency_download_is_allowed(format_name, path):
    assert (
        authorize_download(format_name, path)
        is authorize_download(format_name, path, method="HEAD")
        is AclDecision.INDEX
    )


@pytest.mark.parametrize(
    ("format_name", "path"),
    [
        ("pypi", "simple/MY.-project/"),
        ("pypi", "my-project"),
        ("pypi", "packages/ab/My.Project-0.1.post1.tar.gz"),
        ("pypi", "packages/ab/my_project-1%212.0-py3-none-any.whl.metadata"),
        ("pypi", "packages/my-project/renamed-1.0.zip"),
        ("npm", "my-project/latest"),
        ("npm", "%40team%2Fweb-client"),
        ("npm", "@team/web.client/-/@team/web.client-1.0.0.tgz"),
        ("go", "code.example/!owner/repo/@v/list"),
        ("go", "code.example/%21owner/repo/v3/@latest"),
        ("go", "code.example/owner/repo.git/api/@v/master.info"),
        ("go", "lookup/code.example/!owner/repo/api@v1.0.0"),
        ("apt", "pool/main/o/other/python3-my-project_1.0-1_all.deb"),
        ("apt", "pool/main/m/my-project/libmine1_1.0-1_amd64.deb"),
        ("apt", "pool/main/o/other/golang-code-owner-repo-dev_1.0-1_all.deb"),
        ("apt", "pool/main/o/other/node-team-web-client_1.0-1_all.deb"),
        ("apk", "edge/main/x86_64/py3-my-project-pyc-1.0-r2.apk"),
        ("archives", "my-project-v1.0-linux.tar.gz"),
        ("archives", "latest/my_project.zip"),
        ("files", "mirror/code.example/!owner/repo/@v/v1.0.0.zip?a=b"),
    ],
)
def test_blocked_package_is_denied_under_any_alias(format_name, path):
    assert authorize_download(format_name, path) is AclDecision.PACKAGE_BLOCKED


@pytest.mark.parametrize(
    ("format_name", "path"),
    [
        ("pypi", ""),
        ("pypi", "pypi/six/json"),
        ("pypi", "simple/six/?"),
        ("pypi", "simple//six/"),
        ("pypi", "simple/six;x/"),
        ("npm", "-/v1/search"),
        ("npm", "other/-/my-project-1.0.0.tgz"),
        ("npm", "other%2f..%2fmy-project"),
        ("go", "code.example/other"),
        ("apt", "pool/main/o/other/other_1.0.orig.tar.gz"),
        ("apt", "dists/stable/main/my-project_1.0_all.deb"),
        ("apk", "edge/"),
        ("archives", "blog/post.html"),
        ("files", "a/../b"),
        ("files", "a/%2e%2e/b"),
        ("files", "a\\b"),
        ("files", "a?b#c"),
        ("files", "a" * 1025),
    ],
)
def test_non_download_path_is_denied(format_name, path):
    assert authorize_download(format_name, path) is AclDecision.NOT_A_DOWNLOAD


@pytest.mark.parametrize(
    "url", ["https://index.example/rooted/a", "https://index.example:444/root/a", "http://index.example/root/a"]
)
def test_url_outside_index_prefix_is_denied(url):
    policy = EgressPolicy(indexes=(IndexRule("https://index.example/root", "files"),))
    assert authorize_request(policy, AclRequest("GET", url)) is AclDecision.HOST_NOT_ALLOWED
    assert authorize_request(policy, AclRequest("GET", "https://INDEX.example:443/root/a")) is AclDecision.INDEX


def test_overlapping_index_does_not_allow_blocked_package():
    policy = EgressPolicy(
        indexes=tuple(IndexRule("http://index.example", format_name) for format_name in ("files", "apt")),
        blocked_packages=BLOCKED_PACKAGES,
    )
    package_url = "http://index.example/pool/main/o/other/python3-my-project_1.0_all.deb"
    assert authorize_request(policy, AclRequest("GET", package_url)) is AclDecision.PACKAGE_BLOCKED


def test_index_does_not_allow_connect():
    policy = EgressPolicy(indexes=(IndexRule("https://index.example", "files"),))
    assert authorize_request(policy, AclRequest("CONNECT", "index.example:443")) is AclDecision.HOST_NOT_ALLOWED
