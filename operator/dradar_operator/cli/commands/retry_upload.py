"""`kubectl dradar retry-upload`."""

from dradar_operator.cli.flags.common import ActionDryRunFlag, CampaignOrTaskArgument, ClusterFlags


def request_upload_retry(
    name: CampaignOrTaskArgument, dry_run: ActionDryRunFlag = False, *, cluster: ClusterFlags
) -> None:
    """Retry the failed upload of a task, or each one of a run. Uses no model time."""
    from dradar_operator.cli.client.actions import request_action

    cluster.run_in_session(lambda session: request_action(session, "retry-upload", name, dry_run=dry_run))
