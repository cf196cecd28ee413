"""The sections that need a campaign's details: cost, configuration, faults and egress."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import yaml

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.report.model.allow_list import AuditAllowList
from dradar_operator.report.model.details import TrialOutcome, TrialRow
from dradar_operator.report.names import summarize_names
from dradar_operator.report.render.columns import ArmTable, build_arm_table
from dradar_operator.report.render.formatting import format_score
from dradar_operator.report.render.sections import ReportSection, SectionColumn, build_text_column
from dradar_operator.report.statistics.analysis import BenchmarkReport

MAX_DISPLAYED_ROWS = 20
_MAX_CAUSE_LENGTH = 200


def build_campaign_sections(report: BenchmarkReport) -> Iterator[ReportSection]:
    """Yield the sections in display order, omitting those whose table is empty."""
    if model_rows := [row for row in report.leaderboard if row.arm.details and not row.arm.is_control]:
        note = "Billed cost and tokens of all attempts. Input includes cached tokens. ≥ marks a lower bound."
        yield ReportSection("Cost and tokens", build_arm_table(ArmTable.COST, model_rows), [note])
        yield ReportSection("Configuration", build_arm_table(ArmTable.CONFIGURATION, model_rows))
    for build_section in (
        _build_invalid_trials_section,
        _build_invalid_attempts_section,
        _build_suspect_failures_section,
        _build_stopped_agents_section,
        _build_regrades_section,
        _build_denied_hosts_section,
    ):
        if (section := build_section(report.trial_rows)).rows:
            yield section
    yield from map(_build_allow_list_section, report.allow_lists)


def _build_invalid_trials_section(rows: Sequence[TrialRow]) -> ReportSection:
    def format_cause(row: TrialRow) -> str:
        reasons = ", ".join(fault.reason for fault in row.faults)
        return sanitize_line(f"{reasons}: {row.faults[-1].message}", _MAX_CAUSE_LENGTH) if row.faults else ""

    return _build_trial_list(
        "Invalid trials",
        [row for row in rows if row.verdict == TrialOutcome.INVALID],
        {"Retries": lambda row: str(row.retries), "Cause": format_cause},
        "Cause lists the reason of each attempt, and the message of the last attempt.",
    )


def _build_invalid_attempts_section(rows: Sequence[TrialRow]) -> ReportSection:
    reasons = (fault.reason for row in rows if row.verdict != TrialOutcome.INVALID for fault in row.faults)
    counts = dict(Counter(reasons).most_common())
    columns = [build_text_column("Reason", counts), SectionColumn("Attempts", list(map(str, counts.values())))]
    note = "These attempts count toward cost, but did not invalidate their trials."
    return ReportSection("Other invalid attempts", columns, [note])


def _build_suspect_failures_section(rows: Sequence[TrialRow]) -> ReportSection:
    return _build_trial_list(
        "Failures after denied verifier traffic",
        [row for row in rows if row.suspect],
        {"Score": _format_trial_score, "Denied hosts": lambda row: ", ".join(row.refused_hosts[TrialPhase.VERIFIER])},
        "These trials count as failures, but the verifier may have failed because it could not reach these hosts.",
    )


def _build_stopped_agents_section(rows: Sequence[TrialRow]) -> ReportSection:
    return _build_trial_list(
        "Stopped agents",
        [row for row in rows if row.stopped_by],
        {"Stopped by": lambda row: row.stopped_by or "", "Score": _format_trial_score},
        "The verifier graded the work that each agent had done when it was stopped.",
    )


def _build_regrades_section(rows: Sequence[TrialRow]) -> ReportSection:
    return _build_trial_list(
        "Scores changed by a regrade",
        [row for row in rows if row.score_before_regrade is not None],
        {"First score": lambda row: format_score(row.score_before_regrade), "Score": _format_trial_score},
        "The report uses the latest score.",
    )


def _format_trial_score(row: TrialRow) -> str:
    return format_score(row.score)


def _build_trial_list(
    title: str, rows: Sequence[TrialRow], formatters: Mapping[str, Callable[[TrialRow], str]], note: str
) -> ReportSection:
    """Return a table of the first rows. `formatters` maps the title of each extra column to its cell formatter."""
    displayed_rows = rows[:MAX_DISPLAYED_ROWS]
    columns = [
        build_text_column("Harness", (row.harness for row in displayed_rows)),
        build_text_column("Trial", (f"{row.task} #{row.repeat}" for row in displayed_rows)),
        *(build_text_column(heading, map(format_cell, displayed_rows)) for heading, format_cell in formatters.items()),
    ]
    return ReportSection(title, columns, [note, *_build_truncation_notes(len(rows))])


def _build_denied_hosts_section(rows: Sequence[TrialRow]) -> ReportSection:
    arm_names = defaultdict(list)  # by host and phase, one entry per trial
    for row in rows:
        for phase in (TrialPhase.SETUP, TrialPhase.AGENT):
            for host in row.refused_hosts.get(phase, ()):
                arm_names[host, phase].append(row.harness)
    keys = sorted(arm_names, key=lambda key: (-len(arm_names[key]), key))[:MAX_DISPLAYED_ROWS]
    columns = [
        build_text_column("Host", (host for host, _ in keys)),
        build_text_column("Phase", (phase for _, phase in keys)),
        SectionColumn("Trials", [str(len(arm_names[key])) for key in keys]),
        build_text_column("Harnesses", (summarize_names(set(arm_names[key])) for key in keys)),
    ]
    return ReportSection("Hosts denied to agents", columns, _build_truncation_notes(len(arm_names)))


def _build_truncation_notes(row_count: int) -> list[str]:
    if row_count <= MAX_DISPLAYED_ROWS:
        return []
    return [f"The table shows {MAX_DISPLAYED_ROWS} of {row_count:,} rows; -o json lists all trials."]


def _build_allow_list_section(allow_list: AuditAllowList) -> ReportSection:
    notes = [
        *(sanitize_line(f"Warning: {warning}") for warning in allow_list.warnings),
        sanitize_line(
            f"Campaign {allow_list.campaign} contacted these hosts. Review the list, then paste it under spec:"
        ),
    ]
    return ReportSection("Allow-list", notes=notes, code=yaml.safe_dump({"egress": allow_list.egress}, sort_keys=False))
