"""Sets the request budget, the spending cap and the egress policy of an evaluation or an evolution."""

from typing import Any

from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import EgressModeFlag, LimitFlags
from dradar_operator.cli.flags.common import parse_pairs
from dradar_operator.cli.prompts import parse_dollars
from dradar_operator.cli.submit.manifest import ManifestBuilder

_FIELDS_BY_MODE = {EgressModeFlag.ALLOW_LIST: "egress.allowedHosts", EgressModeFlag.DEPENDENCIES: "egress.indexes"}


def set_limits(builder: ManifestBuilder[Any], flags: LimitFlags) -> None:
    builder.set_field("requestBudget", flags.request_budget, "--budget")
    if flags.spending_cap_usd is not None:
        try:
            builder.set_field("spendingCapUsd", parse_dollars(str(flags.spending_cap_usd)), "--cap")
        except ValueError as error:
            raise UsageError(f"--cap: {error}") from None
    _set_egress(builder, flags)


def _set_egress(builder: ManifestBuilder[Any], flags: LimitFlags) -> None:
    """`--allow-host` and `--index` imply their mode. Setting a mode removes the other modes' fields."""
    index_pairs = parse_pairs(flags.package_indexes, "--index", "FORMAT=URL")
    indexes = [{"format": index_format, "url": url} for index_format, url in index_pairs]
    hosts = [host.strip() for value in flags.allowed_hosts or () for host in value.split(",")]
    modes = {
        flags.egress_mode,
        EgressModeFlag.ALLOW_LIST if hosts else None,
        EgressModeFlag.DEPENDENCIES if indexes else None,
    } - {None}
    if len(modes) > 1:
        raise UsageError("--allow-host requires --egress allow-list, and --index requires --egress dependencies")
    if modes:
        mode = modes.pop()
        builder.remove_fields(*(path for other_mode, path in _FIELDS_BY_MODE.items() if other_mode != mode))
        builder.set_field("egress.mode", mode)
    builder.set_field("egress.allowedHosts", hosts or None, "--allow-host")
    builder.set_field("egress.indexes", indexes or None, "--index")
