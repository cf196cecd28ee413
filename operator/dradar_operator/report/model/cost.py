"""Cost and token totals of attempts. Invalid attempts count too, because they were billed."""

from collections.abc import Iterable, Sequence
from math import fsum
from typing import NamedTuple

from dradar_operator.api.records.results import ArmInfo, AttemptResult
from dradar_operator.api.v1alpha1.usage import Prices, Usage

TOKEN_FIELDS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
_NO_CACHE_COUNTS_REASON = "the provider reported no cache counts, and the cache prices differ from the input price"


class PartialSum(NamedTuple):
    """A sum of which some terms may be unknown."""

    value: float | None
    """The sum of the known terms, or None if the sum is entirely unknown."""
    is_lower_bound: bool = False
    """Whether the true sum may be higher."""


_UNKNOWN_TOTAL = PartialSum(None)


class CostAggregator:
    """Sums the cost and the tokens of one arm's attempts."""

    def __init__(self, arm: ArmInfo, attempts: Iterable[AttemptResult]) -> None:
        self._arm = arm
        # An attempt whose agent never started made no model request.
        self._records = [attempt.record for attempt in attempts if attempt.agent or attempt.record.usage]
        self._has_unmetered_usage = any(record.usage is None or record.usage.unmetered for record in self._records)

    def sum_billed_cost(self) -> PartialSum:
        """Return the billed cost in US dollars."""
        return self._sum_terms([record.cost_usd for record in self._records]) if self._arm.prices else _UNKNOWN_TOTAL

    def sum_cold_cache_cost(self) -> PartialSum:
        """Return the cost as FrontierHarness defines it: each attempt's first request finds the cache empty."""
        prices, billed_cost = self._arm.prices, self.sum_billed_cost()
        if prices is None or billed_cost.value is None:
            return _UNKNOWN_TOTAL
        savings = [
            _compute_warm_cache_saving(record.usage, prices) for record in self._records if record.cost_usd is not None
        ]
        cost = max(0.0, fsum([billed_cost.value, *filter(None, savings)]))
        return PartialSum(cost, billed_cost.is_lower_bound or None in savings)

    def get_unknown_cost_reason(self) -> str | None:
        """Return the reason why an attempt has token counts but no cost, or None if there is no such attempt."""
        prices, usages = self._arm.prices, (record.usage for record in self._records if record.usage)
        metered = [usage for usage in usages if usage.input_tokens is not None and usage.output_tokens is not None]
        return (
            _NO_CACHE_COUNTS_REASON if prices and any(prices.compute_cost(usage) is None for usage in metered) else None
        )

    def sum_tokens(self, field: str) -> PartialSum:
        """Return the total of `field`, which is one of `TOKEN_FIELDS`."""
        if self._arm.model is None:
            return _UNKNOWN_TOTAL
        return self._sum_terms([_get_token_count(record.usage, field) for record in self._records])

    def _sum_terms(self, terms: Sequence[float | None]) -> PartialSum:
        values = [term for term in terms if term is not None]
        is_lower_bound = self._has_unmetered_usage or len(values) < len(terms)
        return _UNKNOWN_TOTAL if is_lower_bound and not any(values) else PartialSum(sum(values), is_lower_bound)


def compute_cache_hit_rate(usage: Usage | None) -> float | None:
    """Return FrontierHarness's normalized cache hit rate, which excludes the hits of the first request."""
    if not (usage and usage.input_tokens) or usage.cache_read_tokens is None or usage.first_cache_read_tokens is None:
        return None
    return max(0, usage.cache_read_tokens - usage.first_cache_read_tokens) / usage.input_tokens


def _compute_warm_cache_saving(usage: Usage | None, prices: Prices) -> float | None:
    """Return the US dollars that cache hits saved on the first request."""
    if prices.input == prices.cache_read:
        return 0
    token_count = _get_token_count(usage, "first_cache_read_tokens")
    return None if token_count is None else token_count * (prices.input - prices.cache_read) / 1e6


def _get_token_count(usage: Usage | None, field: str) -> int | None:
    """Return the value of `field`. A missing count is 0 only if no request received a response."""
    if usage is None:
        return None
    count: int | None = getattr(usage, field)
    return 0 if count is None and not (usage.answered or usage.unmetered) else count
