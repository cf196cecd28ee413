"""`kubectl dradar stop`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_stop(name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags) -> None:
    """Stop a task or a campaign. The agents' partial results are stored and uploaded."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "stop", name, dry_run=dry_run))
