"""The token usage that the model gateway measures for one agent, and the prices that convert it to a cost."""

from typing import Annotated

from pydantic import Field

from dradar_operator.api.meta import Model

Price = Annotated[float, Field(ge=0, le=1_000_000)]


class Usage(Model):
    """Request and token counts. A metered request is one for which the provider reported usage. A token count is absent
    unless every metered request reported it.
    """

    requests: int = 0
    """The number of requests forwarded to the provider. Each is counted before it is sent."""
    answered: int = 0
    """The number of requests that the provider answered successfully."""
    unmetered: int = 0
    """The number of requests that may have been billed but reported no usage. The token counts exclude them."""
    over_budget: int = 0
    """The number of requests that the gateway rejected because the request budget was exhausted."""
    throttled: int = 0
    """The number of requests that the provider rejected because of a rate limit."""
    input_tokens: int | None = None
    """All input tokens, including cache reads and cache writes."""
    cache_read_tokens: int | None = None
    """Input tokens read from the provider's prompt cache."""
    cache_write_tokens: int | None = None
    """Input tokens written to the provider's prompt cache."""
    output_tokens: int | None = None
    """All output tokens, including reasoning tokens."""
    first_cache_read_tokens: int | None = None
    """Cache reads of the first metered request. A positive value means that an earlier trial warmed the cache."""


class Prices(Model):
    """Prices in US dollars per million tokens."""

    input: Price
    """The price of input tokens that are neither read from nor written to the prompt cache."""
    cache_read: Price
    """The price of input tokens read from the prompt cache."""
    cache_write: Price
    """The price of input tokens written to the prompt cache. Equal to `input` if the provider has no surcharge."""
    output: Price
    """The price of output tokens, including reasoning tokens."""

    def compute_cost(self, usage: Usage) -> float | None:
        """Return the cost of the metered requests in US dollars, or None if it depends on an unreported count."""
        if usage.input_tokens is None or usage.output_tokens is None:
            return None if usage.answered or usage.unmetered else 0.0
        total = usage.input_tokens * self.input + usage.output_tokens * self.output
        for tokens, price in ((usage.cache_read_tokens, self.cache_read), (usage.cache_write_tokens, self.cache_write)):
            if tokens is None and price != self.input:
                return None
            total += (tokens or 0) * (price - self.input)
        return max(0.0, total) / 1e6
