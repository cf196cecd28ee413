"""`kubectl dradar resume`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_resume(name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags) -> None:
    """Resume a halted campaign with new tasks."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "resume", name, dry_run=dry_run))
