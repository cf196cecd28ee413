"""The order of a report's sections, and the sections that compare arms from any source."""

from collections import defaultdict
from collections.abc import Sequence

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.names import summarize_names
from dradar_operator.report.render.campaign_sections import build_campaign_sections
from dradar_operator.report.render.columns import ArmTable, build_arm_table, get_table_values
from dradar_operator.report.render.evolution_sections import build_evolution_sections, summarize_gain
from dradar_operator.report.render.formatting import UNKNOWN_CELL
from dradar_operator.report.render.sections import ReportSection, SectionColumn, build_text_column
from dradar_operator.report.statistics.analysis import BenchmarkReport, LeaderboardRow
from dradar_operator.report.statistics.inference import ALPHA
from dradar_operator.report.statistics.pairs import PairedComparison

MAX_DISPLAYED_PAIRS = 20


def build_all_sections(report: BenchmarkReport) -> list[ReportSection]:
    """Return the sections of `report` in display order."""
    sections = build_leading_sections(report)
    if report.leaderboard:
        sections += [build_results_section(report), build_comparability_section(report), *build_detail_sections(report)]
    return sections


def build_leading_sections(report: BenchmarkReport) -> list[ReportSection]:
    """Return the sections that precede the results: the notes, then each evolution."""
    sections = [ReportSection("Notes", bullets=[sanitize_line(note) for note in report.notes])] if report.notes else []
    for evolution in report.evolutions:
        sections += build_evolution_sections(evolution, include_name=not report.single_evolution)
    return sections


def build_detail_sections(report: BenchmarkReport) -> list[ReportSection]:
    """Return the sections that follow the results and the comparability."""
    sections = [_build_trials_section(report.leaderboard), _build_timing_section(report.leaderboard)]
    # An evolution has one pair of arms, and its gain section already has that test.
    if not report.single_evolution:
        sections.insert(0, _build_pairs_section(report.pairs, is_comparable=report.comparability.comparable))
    return [*sections, *build_campaign_sections(report)]


def summarize_report(report: BenchmarkReport) -> str:
    """Return the line below the title, which states the size of the report."""
    if evolution := report.single_evolution:
        lineage, task_count = evolution.lineage, evolution.held_out_task_count
        summary = f"Rounds: {len(lineage.rounds)}. Coreset: {len(lineage.coreset)}. Held out: {task_count}."
        return summary if evolution.is_finished else f"{summary} Unfinished."
    arms = [row.arm for row in report.leaderboard]
    models = summarize_names({arm.model or "unrecorded" for arm in arms if not arm.is_control}) or "none"
    trial_count = sum(len(arm.trials) for arm in arms)
    summary = f"Model: {models}. Harnesses: {len(arms)}. Tasks: {len(report.tasks):,}. Trials: {trial_count:,}."
    if not all(details.is_finished for details in report.details_by_arm.values()):
        pending_count = sum(details.pending_count for details in report.details_by_arm.values())
        summary += f" Unfinished. Pending trials, excluded from the results: {pending_count:,}."
    return sanitize_line(summary)


def summarize_gains(report: BenchmarkReport) -> list[str]:
    """Return one line on the held-out gain of each evolution."""
    if evolution := report.single_evolution:
        return [summarize_gain(evolution)]
    return [sanitize_line(f"Campaign {evolution.name}: {summarize_gain(evolution)}") for evolution in report.evolutions]


def summarize_comparability(report: BenchmarkReport) -> str:
    """Return one line that states whether the arms are ranked."""
    if report.comparability.comparable:
        return "Comparable in all recorded aspects."
    if any(row.group for row in report.leaderboard):
        return "Not comparable as a whole. Each rank applies only within its group of comparable harnesses."
    return "Not comparable, so the harnesses are not ranked."


def build_results_section(report: BenchmarkReport) -> ReportSection:
    """Return the leaderboard, with notes on its unknown and partial values."""
    rows = report.leaderboard
    positions = {"Group": [row.group for row in rows], "Rank": [row.rank or row.rank_in_group for row in rows]}
    columns = [
        SectionColumn(title, [str(number or "") for number in numbers])
        for title, numbers in positions.items()
        if any(numbers)
    ]
    columns += build_arm_table(ArmTable.RESULTS, rows)
    notes = ["Cost/pass is all known cost divided by passes. Cache and Time are medians of passed trials."]
    if any(row.metrics.is_cost_lower_bound for row in rows):
        notes.append("≥ marks a lower bound. Costed is the fraction of trials whose cost is known.")
    if None in get_table_values(ArmTable.RESULTS, rows):
        notes.append(f"{UNKNOWN_CELL} means unknown, not zero.")
    if any(details.suspect_count for details in report.details_by_arm.values()):
        notes.append("Some trials failed after verifier traffic was denied. They are listed below.")
    arm_names_by_reason = defaultdict(list)
    for name, details in report.details_by_arm.items():
        if details.unknown_cost_reason:
            arm_names_by_reason[details.unknown_cost_reason].append(name)
    notes += (
        sanitize_line(f"Cost is missing for {summarize_names(names)}: {text}.")
        for text, names in arm_names_by_reason.items()
    )
    return ReportSection("Held-out results" if report.single_evolution else "Results", columns, notes)


def build_comparability_section(report: BenchmarkReport) -> ReportSection:
    """Return the section that lists the differences between arms, and the aspects that were not checked."""
    comparability, notes = report.comparability, [summarize_comparability(report)]
    control_names = [row.arm.name for row in report.leaderboard if row.arm.is_control]
    if 0 < len(control_names) < len(report.leaderboard):
        notes.append(
            sanitize_line(f"Controls, which have no model and are not compared: {summarize_names(control_names)}.")
        )
    if len({details.guidance for details in report.details_by_arm.values() if not details.is_control}) > 1:
        notes.append("Guidance is a variable under test, so it may differ.")
    if comparability.unrecorded:
        notes.append(f"Not recorded, so not checked: {', '.join(comparability.unrecorded)}.")
    bullets = [
        sanitize_line(f"Difference in {difference.aspect}: {difference.detail}.")
        for difference in comparability.differences
    ]
    return ReportSection("Comparability", notes=notes, bullets=bullets)


def _build_pairs_section(pairs: Sequence[PairedComparison], *, is_comparable: bool) -> ReportSection:
    title = "Paired tests"
    if not pairs:
        return ReportSection(title, notes=["No two harnesses have a valid trial of the same task."])
    significant_pairs = [pair for pair in pairs if pair.significant]
    displayed_pairs = significant_pairs[:MAX_DISPLAYED_PAIRS] or pairs[:1]
    columns = [
        build_text_column("Harness", (pair.first for pair in displayed_pairs)),
        build_text_column("Against", (pair.second for pair in displayed_pairs)),
        SectionColumn("Tasks won", [str(pair.wins) for pair in displayed_pairs]),
        SectionColumn("Lost", [str(pair.losses) for pair in displayed_pairs]),
        SectionColumn("p", [f"{pair.p_value:.3g}" for pair in displayed_pairs]),
        SectionColumn("Adjusted p", [f"{pair.adjusted_p_value:.3g}" for pair in displayed_pairs]),
    ]
    notes = [
        f"Significant pairs: {len(significant_pairs)} of {len(pairs)} (sign test by task, Holm-adjusted p ≤ {ALPHA})."
    ]
    if not significant_pairs:
        notes.append("The table shows the pair with the lowest p. The order of the harnesses may be due to chance.")
    elif len(significant_pairs) > len(displayed_pairs):
        notes.append(f"The table shows the {len(displayed_pairs)} pairs with the lowest p; -o json lists all pairs.")
    if significant_pairs and not is_comparable:
        notes.append("If two harnesses are not comparable, their difference may have another cause than the harness.")
    return ReportSection(title, columns, notes)


def _build_trials_section(rows: Sequence[LeaderboardRow]) -> ReportSection:
    notes = ["An invalid trial is an infrastructure fault, and does not count as a failure."]
    if all(len(row.metrics.pass_at_k) < 2 for row in rows):
        notes.append("pass@k is omitted for k > 1, because it requires k valid trials of every task.")
    return ReportSection("Trials", build_arm_table(ArmTable.TRIALS, rows), notes)


def _build_timing_section(rows: Sequence[LeaderboardRow]) -> ReportSection:
    title = "Agent and setup time"
    if all(value is None for value in get_table_values(ArmTable.TIMING, rows)):
        return ReportSection(title, notes=["Unknown. The Time column includes setup and verification."])
    return ReportSection(title, build_arm_table(ArmTable.TIMING, rows), ["Medians of passed trials."])
