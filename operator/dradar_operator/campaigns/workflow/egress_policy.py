"""Resolves a phase's egress rules. The precedence is the campaign's phase rule, its general rule, then the task's."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from dradar_operator.api.records.execution_plan import ANY_HOST, PhaseEgress
from dradar_operator.api.records.harbor_task import NetworkAccess, NetworkMode
from dradar_operator.api.records.harbor_values import AllowedHost
from dradar_operator.api.v1alpha1.evaluation import EgressMode, EgressRule, EgressSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.controller.errors import InvalidSpecError
from dradar_operator.protocol.egress.policy import IndexRule

_HOST_ADAPTER: TypeAdapter[str] = TypeAdapter(AllowedHost)


def validate_egress(egress: EgressSpec) -> None:
    """Raise InvalidSpecError if `spec.egress` has an invalid host or package index."""
    for phase in TrialPhase:
        rule = _get_rule(egress, phase)
        normalize_hosts(rule.allowed_hosts, "spec.egress")
        for index in rule.indexes:
            try:
                IndexRule(index.url, index.format)
            except ValueError as error:
                raise InvalidSpecError(
                    Reason.BAD_HOST, f"In spec.egress, index {index.url} is invalid: {error}."
                ) from None


def has_dependencies_mode(egress: EgressSpec) -> bool:
    """Return whether any phase is restricted to package indexes, which blocks the task's own packages."""
    return any(_get_rule(egress, phase).mode == EgressMode.DEPENDENCIES for phase in TrialPhase)


def normalize_hosts(hosts: Sequence[str], field_path: str) -> list[str]:
    """Return `hosts` in canonical form. Raise InvalidSpecError, naming `field_path`, if one is invalid."""
    normalized = []
    for host in hosts:
        try:
            normalized.append(_HOST_ADAPTER.validate_python(host))
        except ValidationError as error:
            detail = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InvalidSpecError(Reason.BAD_HOST, f"In {field_path}, {host!r} {detail}.") from None
    return normalized


def resolve_egress(phase: TrialPhase, egress: EgressSpec, task_network: NetworkAccess) -> PhaseEgress:
    """Return the destinations that are allowed in `phase`."""
    rule = _get_rule(egress, phase)
    # A campaign-wide `dependencies` mode keeps the agent from downloading the solution. The verifier still needs the
    # access that its task declares.
    is_verifier_exempt = phase == TrialPhase.VERIFIER and rule is egress and rule.mode == EgressMode.DEPENDENCIES
    uses_task_network = rule.mode == EgressMode.TASK or is_verifier_exempt
    if egress.audit or rule.mode == EgressMode.OPEN or (uses_task_network and task_network.mode == NetworkMode.PUBLIC):
        return PhaseEgress(hosts=[ANY_HOST])
    if uses_task_network:
        return PhaseEgress(hosts=list(task_network.allowed_hosts), indexes=rule.indexes)
    return PhaseEgress(hosts=normalize_hosts(rule.allowed_hosts, "spec.egress"), indexes=rule.indexes)


def _get_rule(egress: EgressSpec, phase: TrialPhase) -> EgressRule:
    return {TrialPhase.SETUP: egress.setup, TrialPhase.AGENT: egress.agent, TrialPhase.VERIFIER: egress.verifier}[
        phase
    ] or egress
