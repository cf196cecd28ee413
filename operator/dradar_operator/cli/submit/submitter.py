"""The steps shared by `run`, `eval` and `evolve`: confirm changes, create missing Secrets, apply and watch."""

import contextlib
import dataclasses
import json
import shlex
import sys
from collections.abc import Awaitable, Callable

from dradar_operator.api.meta import Json
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.client.apply import apply_campaign, apply_manifest
from dradar_operator.cli.client.secrets import read_secret
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.credentials import prompt_for_credential, store_secrets
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.campaign import SubmitFlags
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.output import print_document, print_notice
from dradar_operator.cli.submit.manifest import ManifestBuilder
from dradar_operator.cli.views.status import watch_campaign
from dradar_operator.kube.client import KubeError

_SPENDING_CAP_FIELD = "spendingCapUsd"


class CampaignSubmitter[C: Campaign]:
    """Owns a ManifestBuilder, and submits its manifest as the flags specify."""

    def __init__(self, kind: type[C], cluster: ClusterFlags, flags: SubmitFlags) -> None:
        if flags.watch and (flags.dry_run or flags.output_format):
            raise UsageError("--watch cannot be combined with --dry-run or -o")
        self.flags = flags
        self.builder = ManifestBuilder(kind, flags)
        file_namespace = self.builder.metadata.get("namespace")
        if file_namespace and cluster.namespace not in (None, file_namespace):
            raise UsageError(f"{flags.manifest_file} has namespace {file_namespace}, but -n is {cluster.namespace}")
        self.cluster = dataclasses.replace(cluster, namespace=cluster.namespace or file_namespace)
        if self.cluster.namespace:
            self.builder.metadata["namespace"] = self.cluster.namespace

    def submit_campaign(
        self, default_name: str, before_apply: Callable[[ClusterSession], Awaitable[None]] | None = None
    ) -> int:
        """Apply the manifest and return the exit code. Repeating it with the same input and name changes nothing.

        `before_apply` runs after any missing Secrets are created, and not in a dry run.
        """
        flags, run_in_session = self.flags, self.cluster.run_in_session
        manifest = self.builder.build_manifest(default_name)
        name = manifest["metadata"]["name"]
        reference = f"{self.builder.kind.get_kind().lower()}/{name}"
        if flags.dry_run:
            outcome = "would be applied (dry run)"
            if flags.output_format and self.builder.uploads:
                print_notice("Nothing was uploaded, so `kubectl apply` of this manifest would wait for its uploads.")
        else:
            self._confirm_changes(reference, run_in_session(lambda session: self._preview_changes(session, manifest)))
            self._create_missing_secrets()
            if before_apply:
                run_in_session(before_apply)
            outcome = run_in_session(lambda session: self._apply_campaign(session, manifest))
        if flags.output_format:
            print_document(manifest, flags.output_format)
        else:
            print(f"{reference} {outcome}", flush=True)
        if flags.watch:
            return 0 if run_in_session(lambda session: watch_campaign(session, reference)) else 1
        if not (flags.dry_run or flags.output_format):
            print_notice(
                f"To watch it: kubectl dradar status {shlex.join([name, '--watch', *self.cluster.to_arguments()])}"
            )
        return 0

    async def _preview_changes(self, session: ClusterSession, manifest: Json) -> list[str]:
        """Return the changes to an existing campaign of that name, found by a server-side dry run.

        Server-side apply removes omitted fields, so this copies an existing spending cap into `manifest`.
        """
        kind, name = self.builder.kind, manifest["metadata"]["name"]
        if (existing := await session.kube.get(kind, session.namespace, name)) is None:
            return []
        if existing.is_deleting:
            raise CommandError(f"campaign {name} is being deleted; wait, or use another --name")
        if existing.spending_cap is not None and _SPENDING_CAP_FIELD not in manifest["spec"]:
            manifest["spec"][_SPENDING_CAP_FIELD] = existing.spending_cap
            print_notice(f"{name} keeps its spending cap of ${existing.spending_cap:g}; --cap changes it.")
        try:
            updated = await apply_manifest(session, kind, manifest, dryRun="All")
        except KubeError as error:
            if error.status == 422:
                raise CommandError(f"{name} already exists; use another --name for a new campaign. {error}") from None
            raise
        return _diff_specs(existing.spec.to_json(), updated.spec.to_json())

    def _confirm_changes(self, reference: str, changes: list[str]) -> None:
        if not changes:
            return
        print_notice(f"{reference} already exists, and these fields would change:")
        print("\n".join(f"  {change}" for change in changes), file=sys.stderr)
        prompter = self.builder.prompter
        # A script that passes a manifest needs no confirmation, as with `kubectl apply`.
        is_confirmed = self.flags.assume_yes or (self.flags.manifest_file is not None and not prompter.is_interactive)
        if not (is_confirmed or prompter.prompt_confirmation("--yes, or another --name", "Apply these changes?")):
            raise CommandError("nothing was changed; use another --name for a new campaign")

    def _create_missing_secrets(self) -> None:
        for name in self.cluster.run_in_session(self._list_missing_secrets):
            kind = self.builder.secrets[name]
            if self.builder.prompter.is_interactive:
                print_notice(f"Secret {name} does not exist yet.")
                with contextlib.redirect_stdout(sys.stderr):  # Standard output is reserved for the manifest.
                    store_secrets(self.cluster, [prompt_for_credential(kind, name)])
            else:
                print_notice(
                    f"The campaign will wait for Secret {name}: kubectl dradar login {kind.secret_flag} {name}"
                )

    async def _list_missing_secrets(self, session: ClusterSession) -> list[str]:
        """Return an empty list if the user may not read Secrets."""
        try:
            return [name for name in self.builder.secrets if await read_secret(session, name) is None]
        except KubeError as error:
            if error.is_permanent:
                return []
            raise

    async def _apply_campaign(self, session: ClusterSession, manifest: Json) -> str:
        """Return `created`, `configured` or `unchanged`, as `kubectl apply` prints."""
        kind, name = self.builder.kind, manifest["metadata"]["name"]
        existing = await session.kube.get(kind, session.namespace, name)
        campaign = await apply_campaign(session, kind, manifest, self.builder.uploads)
        if existing is None:
            return "created"
        return "unchanged" if existing.metadata.generation == campaign.metadata.generation else "configured"


def _diff_specs(old_spec: Json, new_spec: Json) -> list[str]:
    def format_field(spec: Json, field: str) -> str:
        return sanitize_line(json.dumps(spec[field]), 200) if field in spec else "unset"

    changed_fields = (field for field in old_spec | new_spec if old_spec.get(field) != new_spec.get(field))
    return [f"{field}: {format_field(old_spec, field)} -> {format_field(new_spec, field)}" for field in changed_fields]
