"""The complete report as data, which every output format renders, and the ranking of its arms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dradar_operator.report.model.allow_list import AuditAllowList
from dradar_operator.report.model.details import CampaignDetails, TrialRow
from dradar_operator.report.model.trials import ArmResults
from dradar_operator.report.statistics.comparability import Comparability, check_comparability
from dradar_operator.report.statistics.evolution import EvolutionAnalysis
from dradar_operator.report.statistics.metrics import ArmMetrics
from dradar_operator.report.statistics.pairs import PairedComparison, compare_pairs


@dataclass(frozen=True)
class LeaderboardRow:
    rank: int | None
    """None for a control arm, and for every arm if the arms are not comparable."""
    arm: ArmResults
    metrics: ArmMetrics
    group: int | None = None
    """If the arms are not all comparable, the number of a subset that is."""
    rank_in_group: int | None = None


@dataclass(frozen=True)
class BenchmarkReport:
    title: str
    tasks: list[str]
    leaderboard: list[LeaderboardRow]
    comparability: Comparability
    pairs: list[PairedComparison]
    allow_lists: Sequence[AuditAllowList] = ()
    notes: Sequence[str] = ()
    evolutions: Sequence[EvolutionAnalysis] = ()

    @property
    def single_evolution(self) -> EvolutionAnalysis | None:
        """The evolution, if it is the report's only source."""
        if len(self.evolutions) != 1:
            return None
        [evolution] = self.evolutions
        campaigns = {row.arm.details.campaign if row.arm.details else None for row in self.leaderboard}
        return evolution if campaigns <= {evolution.name} else None

    @cached_property
    def details_by_arm(self) -> dict[str, CampaignDetails]:
        """The details of each arm that comes from a campaign."""
        return {row.arm.name: row.arm.details for row in self.leaderboard if row.arm.details}

    @cached_property
    def trial_rows(self) -> list[TrialRow]:
        return [row for details in self.details_by_arm.values() for row in details.rows]


def analyze_arms(title: str, arms: Sequence[ArmResults]) -> BenchmarkReport:
    """Measure, rank and compare `arms`.

    Arms that are not comparable are sorted by name, because an order by pass rate would imply a rank.
    """
    arms = sorted(arms, key=lambda arm: (arm.is_control, arm.name))
    compared_arms = [arm for arm in arms if not arm.is_control] or arms
    metrics = {arm.name: ArmMetrics(arm) for arm in arms}
    comparability = check_comparability(compared_arms)
    ranks = _rank_arms(compared_arms, metrics) if comparability.comparable else {}
    group_ranks = {
        name: (group_number, rank)
        for group_number, group in enumerate([] if comparability.comparable else _find_groups(compared_arms), 1)
        for name, rank in _rank_arms(group, metrics).items()
    }
    leaderboard = [
        LeaderboardRow(ranks.get(arm.name), arm, metrics[arm.name], *group_ranks.get(arm.name, ())) for arm in arms
    ]
    leaderboard.sort(key=lambda row: (not (row.rank or row.group), row.group or 0, row.rank or row.rank_in_group))
    tasks = sorted({task for arm in arms for task in arm.trials_by_task})
    # Pairs with a control arm would only inflate the multiple-comparison correction.
    compared_names = {arm.name for arm in compared_arms}
    pairs = compare_pairs([row.arm for row in leaderboard if row.arm.name in compared_names])
    return BenchmarkReport(title, tasks, leaderboard, comparability, pairs)


def _rank_arms(arms: Sequence[ArmResults], metrics: Mapping[str, ArmMetrics]) -> dict[str, int]:
    rates = {arm.name: rate for arm in arms if (rate := metrics[arm.name].pass_rate) is not None}
    descending_rates = sorted(rates.values(), reverse=True)
    return {name: descending_rates.index(rate) + 1 for name, rate in rates.items()}


def _find_groups(arms: Sequence[ArmResults]) -> Iterator[list[ArmResults]]:
    """Yield the comparable groups by model, or else by model and source. Pass rates never affect the grouping."""
    for same_model_arms in _partition_arms(arms, lambda arm: arm.model):
        if check_comparability(same_model_arms).comparable:
            yield same_model_arms
        else:
            groups = _partition_arms(same_model_arms, lambda arm: arm.details.campaign if arm.details else None)
            yield from (group for group in groups if check_comparability(group).comparable)


def _partition_arms(arms: Sequence[ArmResults], get_key: Callable[[ArmResults], str | None]) -> list[list[ArmResults]]:
    """Return the groups of at least two arms with the same key. A single arm cannot be ranked."""
    groups = defaultdict(list)
    for arm in arms:
        groups[get_key(arm) or ""].append(arm)
    return [group for _, group in sorted(groups.items()) if len(group) > 1]
