"""The entry point: one report from any number of campaigns and an optional FrontierHarness file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

from dradar_operator.api.records.results import CampaignResults
from dradar_operator.report.model.allow_list import build_allow_list
from dradar_operator.report.model.arms import build_arm_results
from dradar_operator.report.model.json_file import ReportInputError
from dradar_operator.report.model.trials import ArmResults
from dradar_operator.report.statistics.analysis import BenchmarkReport, analyze_arms
from dradar_operator.report.statistics.evolution import analyze_evolution

_FRONTIER_SOURCE_NAME = "FrontierHarness"


def build_report(campaigns: Sequence[CampaignResults], frontier_arms: Sequence[ArmResults] = ()) -> BenchmarkReport:
    """Return the report on all arms. An arm whose name occurs in several sources gets its source as a suffix.

    Raises ReportInputError if there is no input, or if a campaign is repeated or has no trials.
    """
    _validate_inputs(campaigns, frontier_arms)
    name_counts = Counter(arm.name for results in campaigns for arm in results.arms)
    name_counts.update(arm.name for arm in frontier_arms)
    arm_names = {name for name, name_count in name_counts.items() if name_count == 1}

    def assign_display_name(name: str, source_name: str) -> str:
        return name if name_counts[name] == 1 else _reserve_unique_name(f"{name} ({source_name})", arm_names)

    arms = [replace(arm, name=assign_display_name(arm.name, _FRONTIER_SOURCE_NAME)) for arm in frontier_arms]
    published_ids = {task for arm in frontier_arms for task in arm.trials_by_task}
    campaigns = _deduplicate_campaign_names(campaigns)
    evolutions = []
    for results in campaigns:
        display_names = {arm.name: assign_display_name(arm.name, results.name) for arm in results.arms}
        campaign_arms = build_arm_results(results, display_names, published_ids)
        arms += campaign_arms.values()
        if results.lineage:
            evolutions.append(analyze_evolution(results, results.lineage, campaign_arms))
    source_names = [results.name for results in campaigns] + ([_FRONTIER_SOURCE_NAME] if frontier_arms else [])
    return replace(
        analyze_arms(f"{' and '.join(source_names)} results", arms),
        allow_lists=[build_allow_list(results) for results in campaigns if results.audit],
        notes=[
            f"Campaign {results.name}: {note}" if len(campaigns) > 1 else note
            for results in campaigns
            for note in results.notes
        ],
        evolutions=evolutions,
    )


def _validate_inputs(campaigns: Sequence[CampaignResults], frontier_arms: Sequence[ArmResults]) -> None:
    if not (campaigns or frontier_arms):
        raise ReportInputError("nothing to report on: name an evaluation, or pass --frontier")
    uid_counts = Counter(results.uid for results in campaigns)
    for results in campaigns:
        if uid_counts[results.uid] > 1:
            raise ReportInputError(f"campaign {results.name} is listed {uid_counts[results.uid]} times, expected once")
        if not (results.arms or results.lineage):
            raise ReportInputError(f"campaign {results.name} has no trials yet")


def _deduplicate_campaign_names(campaigns: Sequence[CampaignResults]) -> list[CampaignResults]:
    """Number the campaigns that share a name, as those from different namespaces or dates can."""
    names: set[str] = set()
    return [results.model_copy(update={"name": _reserve_unique_name(results.name, names)}) for results in campaigns]


def _reserve_unique_name(name: str, reserved_names: set[str]) -> str:
    """Add `name` to `reserved_names`, with a numeric suffix if it is already there, and return it."""
    candidates = chain([name], (f"{name} {number}" for number in count(2)))
    unique_name = next(candidate for candidate in candidates if candidate not in reserved_names)
    reserved_names.add(unique_name)
    return unique_name
