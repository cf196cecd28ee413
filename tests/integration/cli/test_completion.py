"""Tests of shell completion, with a fake kubectl executable."""

import pytest

from dradar_operator.cli.completion import get_completions


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("re", "report resume regrade retry-upload refresh recapture :4"),
        ("-n team tasks ", "check build :4"),
        ("logs --f", "--follow :4"),
        ("status -o ", "table wide json yaml :4"),
        ("eval --egress=n", "none :4"),
        ("eval ", ":0"),
        ("login p", "provider :4"),
        ("--context c logs -f --namespace=team ", "--context=c --namespace=team dradartasks :4"),
    ],
)
def test_get_completions_returns_candidates_and_directive(tmp_path, monkeypatch, arguments, expected):
    (tmp_path / "kubectl").write_text('#!/bin/sh\necho "$2" "$4" "$5"\n')
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [line.partition("\t")[0] for line in get_completions(arguments.split(" "))] == expected.split()
