"""Checks the links, commands, source paths and field tables of the documentation against the repository."""

import re
from pathlib import Path

import pytest
import typer.main

import dradar_operator
import generate_files
import reference_page
from dradar_operator.api.v1alpha1.crd import build_crd
from dradar_operator.api.v1alpha1.kinds import RESOURCE_KINDS
from dradar_operator.cli.app import app
from testbed.paths import ROOT

MANUAL_PAGES = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL_PAGES]
PACKAGE_DIRECTORY = Path(dradar_operator.__file__).parent


def read_prose(page):
    """Return the text of `page` without its fenced code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def read_anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def read_relative_links(page):
    """Return the target path and the anchor of each relative link in `page`."""
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", read_prose(page)))
    parts = (link.partition("#") for link in links)
    return {((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts}


def test_relative_links_resolve():
    broken_links = [
        f"{page.name}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in read_relative_links(page)
        if not target.exists() or (anchor and anchor not in read_anchors(target))
    ]
    assert broken_links == []


def test_readme_links_to_every_page():
    targets = {target for target, _ in read_relative_links(ROOT / "README.md")}
    assert set(MANUAL_PAGES) - targets == set()


def find_unknown_arguments(arguments):
    """Return the subcommands and flags among `arguments` that `kubectl dradar` does not have."""
    command = typer.main.get_command(app)
    while arguments and hasattr(command, "commands"):
        name, *arguments = arguments
        if name not in command.commands:
            return [name]
        command = command.commands[name]
    flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    return [argument for argument in arguments if re.match(r"--?\w", argument) and argument not in flags]


def test_documented_commands_and_flags_exist():
    command_lines = [
        line
        for page in PAGES
        for line in re.findall(r"kubectl dradar ([a-z][^`#\n]*)", page.read_text().replace("\\\n", ""))
    ]
    assert command_lines
    unknown_arguments = {line: find_unknown_arguments(re.findall(r"[^\s\[\]]+", line)) for line in command_lines}
    assert {line: arguments for line, arguments in unknown_arguments.items() if arguments} == {}


def test_cited_source_paths_exist():
    paths = {
        path
        for page in PAGES
        for path in re.findall(r"(?<![\w/.-])(?:hack/[\w./-]*\w|\w[\w-]*/[\w/-]+\.py)", page.read_text())
    }
    assert paths
    assert {path for path in paths if not (ROOT / path).exists() and not (PACKAGE_DIRECTORY / path).exists()} == set()


def iterate_field_names(schema):
    for name, child in schema.get("properties", {}).items():
        yield name
        yield from iterate_field_names(child)
    for element_schema in filter(None, map(schema.get, ("items", "additionalProperties"))):
        yield from iterate_field_names(element_schema)


def test_api_reference_lists_every_crd_field():
    documented_names = set(re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / generate_files.REFERENCE_PATH).read_text()))
    for resource in RESOURCE_KINDS:
        schema = build_crd(resource)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        assert set(iterate_field_names(schema)) <= documented_names


def test_render_reference_page_rejects_helm_value_without_comment(tmp_path):
    (tmp_path / "values.yaml").write_text("group:\n  # A comment.\n  one: 1\n  two: 2\n")
    with pytest.raises(ValueError, match=r"group\.two"):
        reference_page.render_reference_page(tmp_path / "values.yaml")
