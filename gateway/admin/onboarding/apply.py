"""Carrying out a plan. The order of the writes leaves every client working if `init` is interrupted."""

from holdgate.admin.onboarding import backups, files
from holdgate.admin.onboarding.plan import FilePlan, Plan
from holdgate.config.files import replace as replace_file
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError
from holdgate.service.process import state_folder
from holdgate.store.connection import private_folder


def prepare(plan: Plan) -> None:
    """Store the secrets and write the policy. No client uses either yet."""
    if plan.keeps_secrets:
        try:
            _store_secrets(plan)
        except SecretError as error:
            raise SecretError(f"No client's settings were changed, as a secret could not be stored. {error}") from None
    if (policy := plan.draft.text.encode()) != plan.draft.source:
        replace_file(plan.draft.path, plan.draft.source, policy)


def rewrite(plan: Plan, planned: FilePlan) -> None:
    file, saved = planned.file, []
    try:
        for change in planned.changes:
            saved.append(backups.save(change.backup, change.edit, plan.stored))
        if planned.is_new and file.project:
            files.keep_out_of_git(file.path)
        replace_file(file.path, None if planned.is_new else file.source, planned.content)
    except (HoldgateError, SecretError):
        for backup in saved:
            backup.discard()
        raise
    for outdated in filter(None, (change.replaces for change in planned.changes)):
        outdated.discard()


def _store_secrets(plan: Plan) -> None:
    """Each secret is read back from the store before it is removed from the client's file."""
    private_folder(state_folder())
    backups.make_key(plan.stored)
    for values in (plan.draft.shell.values, *(change.proposal.values for change in plan.changes)):
        for name, value in values.items():
            plan.stored.set(name, value, plan.secrets_place)
            if plan.stored.get(name) != value:
                raise SecretError(
                    f'The {plan.secrets_place} returned a different value for "{name}" than the one just stored.'
                )
    if plan.secrets_place == "vault":
        plan.stored.vault.unlock()
