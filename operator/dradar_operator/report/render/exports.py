"""The JSON and CSV formats, with unrounded values. Their keys are a public interface."""

import csv
import io
from typing import Any

from pydantic_core import to_json

from dradar_operator.api.text import escape_controls
from dradar_operator.report.render.columns import CAMPAIGN_COLUMNS, METRIC_COLUMNS, PASS_AT_K_KEY, export_values
from dradar_operator.report.render.evolution_exports import export_evolution_object, export_evolution_records
from dradar_operator.report.statistics.analysis import BenchmarkReport, LeaderboardRow


def render_json(report: BenchmarkReport) -> str:
    """Return the report as an ASCII-only JSON document. An unknown value is null."""
    document: dict[str, Any] = {
        "harnesses": [
            export_values(METRIC_COLUMNS, row) | _export_campaign_values(report, row) for row in report.leaderboard
        ],
        "comparability": report.comparability if report.leaderboard else None,
        "pairs": report.pairs,
    }
    if report.details_by_arm or report.evolutions:
        document |= {"notes": report.notes, "allow_lists": report.allow_lists, "trials": report.trial_rows}
    if report.evolutions:
        document["evolutions"] = [export_evolution_object(evolution) for evolution in report.evolutions]
    return to_json(document, indent=2, ensure_ascii=True).decode() + "\n"


def render_csv(report: BenchmarkReport) -> str:
    """Return one CSV row per arm, preceded by the records of any evolution. An unknown value is an empty cell."""
    records = _export_arm_records(report)
    if report.evolutions:
        records = [
            *(record for evolution in report.evolutions for record in export_evolution_records(evolution)),
            *({"record": "note", "text": note} for note in report.notes),
            *({"record": "harness"} | record for record in records),
        ]
    elif report.notes:
        records = [record | {"notes": list(report.notes)} for record in records]
    keys = list(dict.fromkeys(key for record in records for key in record))
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(keys)
    writer.writerows((_encode_cell(record.get(key)) for key in keys) for record in records)
    return output.getvalue()


def _export_arm_records(report: BenchmarkReport) -> list[dict[str, Any]]:
    comparability = {
        "differences": " ".join(dict.fromkeys(difference.aspect for difference in report.comparability.differences)),
        "unrecorded": " ".join(report.comparability.unrecorded),
    }
    k_values = sorted({k for row in report.leaderboard for k in row.metrics.pass_at_k})
    records = []
    for row in report.leaderboard:
        record = export_values(METRIC_COLUMNS, row)
        pass_at_k = record.pop(PASS_AT_K_KEY)
        record |= {f"pass_at_{k}": pass_at_k.get(k) for k in k_values}
        records.append(record | comparability | _export_campaign_values(report, row))
    return records


def _export_campaign_values(report: BenchmarkReport, row: LeaderboardRow) -> dict[str, Any]:
    return export_values(CAMPAIGN_COLUMNS, row) if report.details_by_arm else {}


def _encode_cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(value)
    return _escape_spreadsheet_text(value) if isinstance(value, str) else value


def _escape_spreadsheet_text(text: str) -> str:
    """Prefix an apostrophe unless `text` starts with a letter.

    A spreadsheet parses any other cell as a formula, number or date, even if the cell is quoted.
    """
    cell = escape_controls(text).strip()
    return f"'{cell}" if cell and not cell[0].isalpha() else cell
