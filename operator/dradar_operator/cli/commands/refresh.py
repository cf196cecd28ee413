"""`kubectl dradar refresh`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_grade_refresh(
    name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags
) -> None:
    """Query DRadar again for a task's grade. With a run's name, query each ungraded upload."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "refresh", name, dry_run=dry_run))
