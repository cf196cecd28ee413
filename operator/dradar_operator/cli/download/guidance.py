"""Fetches stored guidance, and writes it to a directory or a project."""

import io
import re
from pathlib import Path

from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.results import fetch_results
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.output import escape_line, print_notice
from dradar_operator.evidence import layout
from dradar_operator.formats.guidance.export import ExportLayout, GuidanceExportError, apply_export, plan_export
from dradar_operator.formats.guidance.model import Guidance, InvalidGuidanceError
from dradar_operator.kube.client import KubeNotFoundError


async def fetch_guidance(session: ClusterSession, name: str, guidance_id: str | None) -> Guidance:
    """Return the guidance `guidance_id`, by default the evolution's best, verified against its ID."""
    if guidance_id is not None and not re.fullmatch(r"h_[0-9a-z]{1,64}", guidance_id):
        raise UsageError(
            f"--id must be an ID such as h_0123456789ab, got {guidance_id!r}; `kubectl dradar report {name}` lists them"
        )
    campaign = await session.get_campaign(name)
    if guidance_id is None:
        if not isinstance(campaign, DRadarEvolution):
            raise CommandError(
                f"{campaign.name} is a {campaign.get_kind()}; only a DRadarEvolution has a best guidance"
            )
        guidance_id = _select_best_guidance(await fetch_results(session, campaign))
    try:
        archive = await EvidenceClient(session, campaign).fetch_route(
            "file", path=layout.get_guidance_path(guidance_id)
        )
        guidance = Guidance.from_tar(io.BytesIO(archive))
    except KubeNotFoundError:
        raise CommandError(f"{campaign.name} has no guidance {guidance_id}; its report lists the IDs") from None
    except InvalidGuidanceError as error:
        raise CommandError(f"stored guidance {guidance_id} is corrupt: {error}") from None
    if guidance.id != guidance_id:
        raise CommandError(f"stored guidance {guidance_id} is corrupt: its content has the ID {guidance.id}")
    return guidance


def _select_best_guidance(results: CampaignResults) -> str:
    if (lineage := results.lineage) is None:
        raise CommandError(f"{results.name} has no guidance yet")
    if not results.complete:
        print_notice(f"{results.name} has not finished, so this is the best guidance so far.")
    if lineage.best_guidance_id == lineage.initial:
        print_notice("No candidate has been accepted, so this is the initial guidance.")
    return lineage.best_guidance_id


def save_guidance(
    guidance: Guidance, output_directory: Path, output_layout: ExportLayout, *, overwrite: bool, dry_run: bool
) -> None:
    """Write `guidance` and list the files. Raise CommandError if it would replace a file without `overwrite`."""
    try:
        plan = plan_export(guidance, output_directory, output_layout)
        if plan.replaced_paths and not (overwrite or dry_run):
            raise CommandError(
                f"--overwrite is required to back up and replace {', '.join(plan.replaced_paths)} in {output_directory}"
            )
        if not dry_run:
            apply_export(plan, overwrite)
    except GuidanceExportError as error:
        raise CommandError(str(error)) from None
    lines = [f"{write.action:8}{write.path}" for write in plan.writes]
    lines.append(f"Guidance {guidance.id} {'would be' if dry_run else 'was'} written to {output_directory}.")
    if plan.backup_directory:
        lines.append(
            f"The replaced files {'would be' if dry_run else 'were'} backed up "
            f"to {plan.backup_directory} by --overwrite."
        )
    if plan.extra_paths:
        lines.append(f"The directory also contains other files, such as {', '.join(plan.extra_paths)}.")
    print("\n".join(map(escape_line, lines)))
    print_notice("An agent may have written this guidance. Review it before an agent follows it or runs its scripts.")
