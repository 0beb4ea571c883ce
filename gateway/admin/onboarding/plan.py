"""Deciding what `init` will do to each entry of each file. Nothing is written here."""

import codecs
import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from holdgate.adapters.clients import documents
from holdgate.adapters.clients.entries import ConfigFile, Entry
from holdgate.adapters.clients.errors import BadFile, Unsupported
from holdgate.adapters.clients.finding import read_config
from holdgate.admin.onboarding import backups, files, overrides
from holdgate.admin.onboarding.backups import Backup, EntryEdit
from holdgate.admin.onboarding.draft import Draft
from holdgate.admin.onboarding.gateway_entry import location_variables, new_client_entry
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.admin.onboarding.secret_detection import lines_with_secrets
from holdgate.config.document import InvalidFile
from holdgate.credentials.sources import PASSPHRASE_VARIABLE
from holdgate.credentials.stored import Place, Stored
from holdgate.model.errors import HoldgateError, PolicyError

_NOWHERE_SAFE = (
    "It has a secret, and there is no keyring here to move that to. "
    f"Run this again at a terminal, or with {PASSPHRASE_VARIABLE} set, to use an encrypted vault."
)


@dataclass(frozen=True)
class Change:
    proposal: Proposal
    edit: EntryEdit
    backup: Backup
    replaces: Backup | None = None  # that of an override which this brings up to date

    @property
    def is_override(self) -> bool:
        return bool(self.backup.origin)

    @property
    def holds_secrets(self) -> bool:
        return self.backup.is_sealed or bool(self.proposal.values)


@dataclass(frozen=True)
class SkippedEntry:
    entry: Entry
    why: str
    is_failure: bool = False  # False for an entry that is unsupported or switched off


@dataclass
class FilePlan:
    file: ConfigFile
    content: bytes = field(repr=False)
    is_new: bool = False
    changes: list[Change] = field(default_factory=list)
    left: list[SkippedEntry] = field(default_factory=list)
    overridden: list[Entry] = field(default_factory=list)  # never started, as the person's own entry wins
    notes: list[str] = field(default_factory=list)


class Plan:
    def __init__(self, draft: Draft, stored: Stored, *, has_passphrase: bool) -> None:
        self.draft = draft
        self.stored = stored
        self.files: list[FilePlan] = []
        self._has_passphrase = has_passphrase
        self._saved = backups.listed()
        draft.take_shell_network(self._can_store)

    @property
    def changes(self) -> list[Change]:
        return [change for planned in self.files for change in planned.changes]

    @property
    def keeps_secrets(self) -> bool:
        return any(change.holds_secrets or self.draft.shell.values for change in self.changes)

    @property
    def has_failures(self) -> bool:
        return any(each.file.problem or any(left.is_failure for left in each.left) for each in self.files)

    @cached_property
    def secrets_place(self) -> Place:
        return self.stored.default_place()

    def add(self, file: ConfigFile, only: tuple[str, ...], *, is_named: bool) -> None:
        """A file that a team shares is changed only if it `is_named` on the command line, and an extension's never."""
        planned = self._plan_for(file)
        is_installed = any(entry.is_installed for entry in file.entries)
        is_tracked = bool(file.entries and file.project and not is_installed and files.is_tracked(file.path))
        is_anothers = is_installed or (is_tracked and not is_named)
        for entry in (each for each in file.entries if not each.through_holdgate and (not only or each.name in only)):
            earlier = overrides.backup_of(entry, self._saved)
            is_outdated = earlier and entry.enabled and overrides.has_changed(entry, earlier)
            if is_anothers and entry.overridden_by and not is_outdated:
                planned.overridden.append(entry)
                continue
            try:
                if not _is_unicode(entry):
                    raise BadFile("It has an incomplete Unicode character, written as a \\u escape.")
                if is_anothers:
                    self._override(entry, earlier)
                else:
                    self._change(planned, entry, portable=is_tracked)
            except Unsupported as error:
                planned.left.append(SkippedEntry(entry, str(error)))
            except PolicyError as error:
                said = " ".join(each.message for each in error.problems) if isinstance(error, InvalidFile) else error
                planned.left.append(SkippedEntry(entry, f"The policy would not load with it: {said}", is_failure=True))
            except (BadFile, HoldgateError) as error:
                planned.left.append(SkippedEntry(entry, str(error), is_failure=True))
        planned.notes = list(self._notes(planned, is_tracked))
        if is_tracked and not is_named and any(left.is_failure for left in planned.left):
            command = shlex.join(["holdgate", "init", "--from", file.client.name, "--file", str(file.path)])
            planned.notes.append(f"To change it for everyone who shares it, who will then need Holdgate too: {command}")

    def _plan_for(self, file: ConfigFile) -> FilePlan:
        if not (planned := next((each for each in self.files if each.file.path == file.path), None)):
            self.files.append(planned := FilePlan(file, file.source, is_new=not os.path.exists(file.path)))
        return planned

    def _change(self, planned: FilePlan, entry: Entry, *, portable: bool) -> None:
        proposal = self.draft.propose(entry)
        settings = new_client_entry(proposal, entry, self.draft.path, portable=portable)
        before = documents.decode(planned.content)
        after = documents.with_entry(entry.client, before, entry.place, settings)
        edit = EntryEdit.between(planned.content, before, after, entry.settings, settings)
        holds_secrets = bool(proposal.values or _secret_lines(planned.file, f"{edit.old_text}\n{edit.old}"))
        backup = self._backup(planned, entry.place, proposal, holds_secrets)
        self._accept(planned, Change(proposal, edit, backup), after)

    def _override(self, entry: Entry, earlier: Backup | None) -> None:
        """Add an entry to a file of the person's own, or bring the `earlier` one up to date."""
        if not entry.enabled:  # an override would switch it on
            raise Unsupported("It is switched off. Run this again if you switch it on.")
        proposal, client = self.draft.propose(entry), entry.client
        path, place = entry.overridden_by or overrides.destination(entry)
        project = entry.project if client.name == "opencode" else None
        file = read_config(client, path) if os.path.exists(path) else ConfigFile(client, path, project)
        if file.problem:
            raise BadFile(f"Its override belongs in {path}. {file.problem}")
        planned = self._plan_for(file)
        text = documents.decode(planned.content)
        if earlier:
            text = documents.without_entry(client, text, place, earlier.depth)
        if place[-1] in documents.table_at(data := documents.parse(client, text), *place[:-1]):
            raise BadFile(f"Its override belongs in {path}, which already has an entry with that name.")
        settings = new_client_entry(proposal, overrides.as_override(entry), self.draft.path, portable=False)
        after = documents.with_new_entry(client, text, place, overrides.with_files_anchored(settings, entry))
        backup = replace(
            self._backup(planned, place, proposal, holds_secrets=False),
            origin=overrides.origin_of(entry),
            depth=documents.depth_reached(data, place),
            is_file_new=planned.is_new or any(each.is_file_new for each in self._saved if each.file == str(path)),
        )
        proposal.notes += overrides.notes(entry, place, has_secrets=bool(proposal.values))
        edit = EntryEdit.between(planned.content, text, after, {}, {})
        self._accept(planned, Change(proposal, edit, backup, earlier), after)
        planned.notes = list(self._notes(planned, is_tracked=False))

    def _backup(self, planned: FilePlan, place: tuple[str, ...], proposal: Proposal, holds_secrets: bool) -> Backup:
        file = planned.file
        return Backup(file.client.name, str(file.path), list(place), str(self.draft.path), proposal.name, holds_secrets)

    def _accept(self, planned: FilePlan, change: Change, text: str) -> None:
        """Raises, with the plan as it was, unless the change can be carried out."""
        if not files.is_writable(planned.file.path):
            raise BadFile(f"{planned.file.path if change.is_override else 'Its file'} is read-only.")
        policy, config = self.draft.with_server(change.proposal)
        if change.holds_secrets and not self._can_store():
            raise HoldgateError(_NOWHERE_SAFE)

        self.draft.accept(change.proposal, policy, config)
        keeps_mark = planned.content.startswith(codecs.BOM_UTF8) and planned.file.client.name != "claude-desktop"
        planned.content = text.encode("utf-8-sig" if keeps_mark else "utf-8")
        planned.changes.append(change)

    def _can_store(self) -> bool:
        return self.secrets_place != "vault" or self._has_passphrase or self.stored.vault.is_unlocked

    def _notes(self, planned: FilePlan, is_tracked: bool) -> Iterator[str]:
        file = planned.file
        if file.source.startswith(codecs.BOM_UTF8) and not planned.content.startswith(codecs.BOM_UTF8):
            yield f"Its byte order mark (BOM) is dropped, as {file.client.title} may refuse a file that has one."
        if planned.changes and is_tracked:
            yield (
                "Git tracks this file, so no local paths are written to it. "
                "The client must find `holdgate` on its PATH."
            )
            if variables := location_variables(self.draft.path):
                yield f"The client must also be started with {' and '.join(variables)} set."
            if any(change.proposal.values for change in planned.changes):
                yield "A secret that was committed is still in git's history. Replace it."
        elif planned.changes and planned.is_new and file.project:
            yield "This file is new, and yours alone. It is listed in .git/info/exclude, so that git ignores it."
        elif planned.changes and file.project:
            yield "This file will contain local paths, so do not commit it."
        if file.entries and (lines := _secret_lines(file, documents.decode(planned.content))):
            where = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:8]))}"
            where += " of the new file" * bool(planned.changes)
            shared = " Git tracks this file, so replace the secret." * is_tracked
            yield f"What looks like a secret stays in plain text, on {where}.{shared}"


def _secret_lines(file: ConfigFile, text: str) -> list[int]:
    variables = file.client.variables
    bare = variables.sub(lambda found: found.groupdict().get("default") or "<>", text) if variables else text
    return lines_with_secrets(bare)


def _is_unicode(entry: Entry) -> bool:
    text = json.dumps([entry.place, entry.settings], ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode() == text
