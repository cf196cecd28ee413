"""Tests for exporting guidance to a directory or a project."""

import pytest

from dradar_operator.formats.guidance.export import GuidanceExportError, apply_export, plan_export
from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE, Guidance, MemoryFile

GUIDANCE = Guidance(
    {
        "README.md": MemoryFile(b"Run /dradar-agent/guidance/scripts/check.\n"),
        "scripts/check": MemoryFile(b"true\n", executable=True),
        "skills/fix/SKILL.md": MemoryFile(b"See /dradar-agent/guidance/README.md.\n"),
        ".github/workflows/ci.yml": MemoryFile(b"on: push\n"),
    }
)


def snapshot_tree(directory):
    return {str(path.relative_to(directory)): path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_standalone_export_round_trips_and_is_idempotent(tmp_path):
    target = tmp_path / "new/winner"
    apply_export(plan_export(GUIDANCE, target, "folder"), overwrite=False)
    assert Guidance.from_directory(target) == GUIDANCE
    (target / "old.md").touch()
    second_plan = plan_export(GUIDANCE, target, "folder")
    assert ({write.action for write in second_plan.writes}, second_plan.backup_directory, second_plan.extra_paths) == (
        {"keep"},
        None,
        ("old.md",),
    )


def test_project_export_writes_only_agents_file_and_directory(tmp_path):
    apply_export(plan_export(GUIDANCE, tmp_path, "project"), overwrite=False)
    assert {path.name for path in tmp_path.iterdir()} == {"AGENTS.md", ".agents"}
    instructions = (tmp_path / "AGENTS.md").read_text()
    assert instructions.startswith("Run .agents/scripts/check.\n")
    assert "`.agents/skills/fix/SKILL.md`" in instructions
    assert (tmp_path / ".agents/skills/fix/SKILL.md").read_text() == "See AGENTS.md.\n"
    assert (tmp_path / ".agents/scripts/check").stat().st_mode & 0o100


def test_replacement_requires_overwrite_and_creates_backup(tmp_path):
    (tmp_path / "AGENTS.md").write_text("original")
    (tmp_path / "hardlink").hardlink_to(tmp_path / "AGENTS.md")
    (tmp_path / ".agents.backup-1").mkdir()
    plan, before = plan_export(GUIDANCE, tmp_path, "project"), snapshot_tree(tmp_path)
    with pytest.raises(GuidanceExportError, match=r"already has AGENTS\.md"):
        apply_export(plan, overwrite=False)
    assert snapshot_tree(tmp_path) == before
    apply_export(plan, overwrite=True)
    assert (tmp_path / ".agents.backup-2/AGENTS.md").read_text() == (tmp_path / "hardlink").read_text() == "original"
    assert (tmp_path / "AGENTS.md").read_text().startswith("Run")


def test_failed_export_is_rolled_back(tmp_path):
    (tmp_path / "AGENTS.md").write_text("original")
    plan = plan_export(GUIDANCE, tmp_path, "project")
    conflicting_path = tmp_path / plan.writes[-1].path
    conflicting_path.parent.mkdir(parents=True)
    conflicting_path.write_text("written after planning")
    before = snapshot_tree(tmp_path)
    with pytest.raises(GuidanceExportError, match="changed during the export"):
        apply_export(plan, overwrite=True)
    assert snapshot_tree(tmp_path) == before


@pytest.mark.parametrize("name", ["AGENTS.md", ".agents"])
def test_plan_export_rejects_symlinks(tmp_path, name):
    (tmp_path / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(GuidanceExportError, match="is a symlink"):
        plan_export(GUIDANCE, tmp_path, "project")


def test_project_export_rejects_empty_guidance(tmp_path):
    with pytest.raises(GuidanceExportError, match="empty"):
        plan_export(EMPTY_GUIDANCE, tmp_path, "project")
