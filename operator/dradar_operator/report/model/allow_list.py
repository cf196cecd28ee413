"""Derivation of an egress allow-list from the traffic that an audit campaign recorded."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from pydantic import ValidationError

from dradar_operator.api.meta import Json
from dradar_operator.api.records.results import NOP, CampaignResults, TrialVerdict
from dradar_operator.api.v1alpha1.evaluation import EgressMode, EgressRule
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.report.names import summarize_names

_HOST_NAME_PATTERN = re.compile(r"(?=.{1,253}$)[a-z0-9_-]+(\.[a-z0-9_-]+)*")


@dataclass(frozen=True)
class AuditAllowList:
    """The field names are the keys of `allow_lists` in `-o json`."""

    campaign: str
    egress: Json
    """A value for a DRadarEval's spec.egress."""
    warnings: list[str]


def build_allow_list(results: CampaignResults) -> AuditAllowList:
    """Return the egress rules that allow exactly the hosts that the campaign contacted, by phase."""
    records = [attempt.record for trial in results.trials for attempt in trial.attempts + trial.gradings]
    egress: Json = {"mode": EgressMode.NONE.value}
    warnings = []
    if tasks := _find_tasks_with_unpassed_trials(results):
        warnings.append(
            f"The list may be incomplete, because these tasks have an unpassed trial: {summarize_names(tasks)}."
        )
    for phase in TrialPhase:
        contacted = {host for record in records if phase in record.traffic for host in record.traffic[phase].reached}
        if invalid_hosts := {host for host in contacted if _normalize_host(host) is None}:
            warnings.append(
                f"Omitted from {phase}, as not a single host name or IP address: {summarize_names(invalid_hosts)}."
            )
        if hosts := sorted(set(filter(None, map(_normalize_host, contacted)))):
            egress[phase.value] = rule = {"mode": EgressMode.ALLOW_LIST.value, "allowedHosts": hosts}
            try:
                EgressRule.model_validate(rule)
            except ValidationError:
                warnings.append(f"The {len(hosts)} hosts of {phase} exceed one rule's limit; merge some with *.DOMAIN.")
    return AuditAllowList(results.name, egress, warnings)


def _find_tasks_with_unpassed_trials(results: CampaignResults) -> set[str]:
    """Ignore the nop arm, which is expected to fail, unless it is the only arm."""
    arms = {arm.name for arm in results.arms if arm.harness != NOP} or {arm.name for arm in results.arms}
    return {trial.task for trial in results.trials if trial.arm in arms and trial.verdict != TrialVerdict.PASS}


def _normalize_host(text: str) -> str | None:
    """Return one host name or IP address, or None. The agent controls `text`, so wildcards and ranges are rejected."""
    host = text.lower().removesuffix(".")
    if "%" not in host:
        with suppress(ValueError):
            return str(ip_address(host))
    return host if _HOST_NAME_PATTERN.fullmatch(host) else None
