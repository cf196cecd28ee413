"""Converts a campaign's evidence to a Harbor job directory."""

import tempfile
from pathlib import Path

from dradar_operator.cli.client.results import fetch_results
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.download.evidence import fetch_evidence, require_empty_directory
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.output import escape_line, print_notice
from dradar_operator.evidence import layout
from dradar_operator.formats.harbor_job.export import HarborExportError, export_job


async def save_harbor_job(session: ClusterSession, name: str, output_directory: Path | None) -> None:
    """Write the finished trials of the campaign `name` to `output_directory`, and print a summary."""
    campaign = await session.get_campaign(name)
    output_directory = require_empty_directory(output_directory or Path(f"{campaign.name}-job"))
    # Fetch the results first, so that the evidence contains every attempt that they refer to.
    results = await fetch_results(session, campaign)
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    # The system's temporary directory may be a small tmpfs.
    with tempfile.TemporaryDirectory(dir=output_directory.parent, prefix=".evidence-") as temporary_directory:
        evidence_directory = Path(temporary_directory)
        if any(trial.attempts for trial in results.trials):
            await fetch_evidence(session, campaign, evidence_directory, path_prefix="tasks/")
        results_json = results.model_dump_json(by_alias=True, exclude_none=True)
        (evidence_directory / layout.RESULTS_FILE).write_bytes(results_json.encode())
        try:
            trial_count = export_job(evidence_directory, output_directory)
        except HarborExportError as error:
            raise CommandError(str(error)) from None
    print(escape_line(f"Exported {trial_count} of {len(results.trials)} trials to {output_directory}."))
    if not results.complete:
        print_notice(f"{campaign.name} has not finished, so the job contains only the finished trials.")
