"""`kubectl dradar why`."""

from dradar_operator.cli.flags.common import CampaignOrTaskArgument, ClusterFlags


def explain_state(name: CampaignOrTaskArgument, cluster: ClusterFlags) -> None:
    """Explain why a task or a campaign is waiting or halted."""
    from dradar_operator.cli.views.explanation import print_explanation

    cluster.run_in_session(lambda session: print_explanation(session, name))
