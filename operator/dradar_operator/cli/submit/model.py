"""Sets a model's name, endpoint, Secret and prices in an evaluation's or an evolution's manifest."""

import re
from typing import Any

from pydantic.alias_generators import to_camel

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.usage import Prices
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import ModelFlags
from dradar_operator.cli.flags.common import parse_pairs
from dradar_operator.cli.flags.secrets import CredentialKind
from dradar_operator.cli.prompts import parse_dollars
from dradar_operator.cli.submit.manifest import ManifestBuilder

_PRICE_LABELS = {to_camel(name): name.replace("_", " ") for name in Prices.model_fields}


def set_model(builder: ManifestBuilder[Any], path: str, flags: ModelFlags) -> None:
    """Apply `flags` to the model at `path`, and prompt for its missing fields."""
    if flags.prices is not None and flags.unpriced:
        raise UsageError("--prices and --unpriced are mutually exclusive")
    # Remove the manifest's fields that belong to a model or an endpoint that the flags replace.
    if flags.model and builder.get_field(f"{path}.name") not in (None, flags.model):
        builder.remove_fields(f"{path}.prices", f"{path}.effort")
    if flags.base_url and builder.get_field(f"{path}.baseUrl") not in (None, flags.base_url):
        builder.remove_fields(f"{path}.messagesUrl")
    builder.set_field(f"{path}.name", flags.model, "--model")
    builder.set_field(f"{path}.effort", flags.effort, "--effort")
    builder.set_field(f"{path}.baseUrl", flags.base_url, "--base-url")
    builder.set_secret(f"{path}.secret", flags.provider_secret, CredentialKind.PROVIDER)
    if flags.unpriced or flags.prices is not None:
        builder.remove_fields(f"{path}.prices", f"{path}.unpriced")
        builder.set_field(f"{path}.unpriced", flags.unpriced or None)
        builder.set_field(f"{path}.prices", None if flags.prices is None else _parse_prices(flags.prices), "--prices")
    builder.validate_spec(partial=True)
    builder.require_field(f"{path}.name", "--model", "Model name at the provider")
    builder.require_field(f"{path}.baseUrl", "--base-url", "Provider API URL, such as https://llm.example.com/v1")
    _require_prices(builder, path)


def _require_prices(builder: ManifestBuilder[Any], path: str) -> None:
    has_spending_cap = builder.get_field("spendingCapUsd") is not None
    if builder.get_field(f"{path}.unpriced"):
        if has_spending_cap:
            raise UsageError("a spending cap requires --prices, but the model is unpriced")
    elif (
        has_spending_cap
        or builder.get_field(f"{path}.prices")
        or builder.prompter.prompt_confirmation("--prices or --unpriced", "Enter the model's prices?", default=True)
    ):
        for key, label in _PRICE_LABELS.items():
            builder.require_field(f"{path}.prices.{key}", "--prices", f"USD per million {label} tokens", parse_dollars)
    else:
        builder.set_field(f"{path}.unpriced", True)


def _parse_prices(text: str) -> Json:
    """Parse `--prices`, ignoring case, hyphens and underscores in its keys."""
    syntax = ",".join(f"{key}=N" for key in _PRICE_LABELS)
    pairs = parse_pairs(text.split(","), "--prices", syntax)
    canonical_keys = {key.lower(): key for key in _PRICE_LABELS}
    keys = [canonical_keys.get(re.sub(r"[-_\s]", "", key.lower()), key) for key, _ in pairs]
    if sorted(keys) != sorted(_PRICE_LABELS):
        raise UsageError(f"--prices must have each key of {syntax} exactly once, got {', '.join(keys)}")
    try:
        return {key: parse_dollars(value) for key, (_, value) in zip(keys, pairs, strict=True)}
    except ValueError as error:
        raise UsageError(f"--prices: {error}") from None
