"""`kubectl dradar regrade`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_regrade(name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags) -> None:
    """Rerun an evaluation's separate verifiers. Grades the stored artifacts, and uses no model time."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "regrade", name, dry_run=dry_run))
