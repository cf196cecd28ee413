"""Rendering of command templates."""

import pytest

from dradar_operator.campaigns.run.contract.templates import CommandRenderer
from dradar_operator.campaigns.run.responses.json_fields import ContractError

VARIABLES = {"helper_dir": "/tools", "project_dir": "/my app; $(id)", "output": "/new", "auth_source": "/login.json"}
HELPER_ARGV = ["python3", "/tools/helper.py"]


def render_template(template, overrides=None):
    return CommandRenderer("call", "python3 helper.py", VARIABLES, overrides or {}).render_command(template)


@pytest.mark.parametrize(
    "template",
    [
        "python3 HELPER_DIR/helper.py go --project-dir PROJECT_DIR",
        "python3 '<本题工具目录>/helper.py' go --project-dir '<实际项目目录>'",
        "python3 <tools>/helper.py go --project-dir <the real project directory>",
        'python3 "${TOOLS}/helper.py" go --project-dir "$WHERE"',
        "helper.py go --project-dir {{project_dir}}",
        "go --project-dir {project_dir} [--label LABEL]",
        ["python3", "{helper_dir}/helper.py", "go", "--project-dir", "{cwd}"],
    ],
)
def test_every_placeholder_style_renders_same_argv(template):
    assert render_template(template).argv == [*HELPER_ARGV, "go", "--project-dir", "/my app; $(id)"]


def test_placeholder_is_replaced_inside_token():
    assert render_template("go --read=OUTPUT_DIR/CA_PREFLIGHT.json").argv[-1] == "--read=/new/CA_PREFLIGHT.json"


def test_repeatable_flag_is_passed_once():
    assert render_template("go --source FILE [--source FILE ...]").argv == [
        *HELPER_ARGV,
        "go",
        "--source",
        "/login.json",
    ]


@pytest.mark.parametrize("example", ["/path/to/capture", "out", "EVIDENCE_DIR/x"])
def test_known_flag_replaces_example_value(example):
    assert render_template(f"go --output {example}").flag_values == {"output": "/new"}


def test_only_exit_confirmed_switch_is_enabled():
    assert render_template("go [--allow-partial] [--exit-confirmed]").argv == [*HELPER_ARGV, "go", "--exit-confirmed"]


def test_source_flag_replaces_literal_login_path():
    assert render_template("go --source /root/.codex/auth.json").argv[-1] == "/login.json"


def test_override_takes_precedence_over_flag_variable():
    assert render_template("go --output <Some Where>", {"SOME_WHERE": "{output}/below"}).flag_values == {
        "output": "/new/below"
    }


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("go --label <site label>", "dradar.placeholders.site_label"),
        ("go --capture CAPTURE_DIR", "dradar.placeholders.capture_dir"),
        ("go > out.json", "needs a shell"),
        ("go && rm x", "needs a shell"),
        ("go 'unclosed", "not a command"),
    ],
)
def test_invalid_template_raises_contract_error(template, message):
    with pytest.raises(ContractError, match=message):
        render_template(template)
