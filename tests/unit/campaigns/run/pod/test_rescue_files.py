"""The script that archives changed files after a failed capture."""

import os
import tarfile
import time

from dradar_operator.campaigns.run.pod.scripts import rescue_files


def list_archived_names(tmp_path, start_timestamp, *roots):
    rescue_files.archive_changed_files(str(tmp_path / "out.tar"), str(start_timestamp), *map(str, roots))
    with tarfile.open(tmp_path / "out.tar") as archive:
        return [name.rpartition("/")[2] for name in archive.getnames()]


def test_archive_has_each_changed_regular_file_once(tmp_path):
    (project := tmp_path / "root/app").mkdir(parents=True)
    (project / "answer").write_text("work")
    (project / "link").symlink_to(project / "answer")
    os.mkfifo(project / "fifo")
    assert list_archived_names(tmp_path, time.time() - 60, project, tmp_path / "absent", project.parent) == ["answer"]
    assert list_archived_names(tmp_path, time.time() + 60, project) == []


def test_archive_prefers_first_root_and_reports_skipped_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(rescue_files, "MAX_ARCHIVE_BYTES", 10_000)
    (project := tmp_path / "root/app").mkdir(parents=True)
    (project.parent / "cache").write_bytes(bytes(6000))
    (project / "answer").write_bytes(bytes(6000))
    assert list_archived_names(tmp_path, 0, project, project.parent) == ["answer"]
    assert "cache" in capsys.readouterr().out
