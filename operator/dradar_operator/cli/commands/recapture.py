"""`kubectl dradar recapture`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_recapture(
    name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags
) -> None:
    """Repeat the capture in a halted task's retained Pod. Writes to a new directory, and uses no model time."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "recapture", name, dry_run=dry_run))
