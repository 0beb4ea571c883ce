"""What `init` prints as it goes, or the same as one JSON document at its end."""

from dataclasses import asdict

from rich.padding import Padding

from holdgate.adapters.clients.table import CLIENTS
from holdgate.admin.onboarding import summary
from holdgate.admin.onboarding.plan import Change, FilePlan, Plan
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.admin.onboarding.trial import TrialResult
from holdgate.cli import terminal
from holdgate.cli.terminal import print_json, text
from holdgate.model.values import Json
from holdgate.sandbox import enforcement

_STYLES = {"works": "green", "starts": "yellow", "not tried": "dim", "needs you": "yellow", "failed": "red"}
_CHECKED = (
    "Holdgate checked that each server starts and lists its tools. "
    "It did not call any tool, so no token or service was tested."
)
_NO_SANDBOX = (
    "Local servers get `sandbox: none` here, so a server that is itself hostile is not stopped. For the Linux sandbox, "
    "install Holdgate in WSL2 and run `holdgate init` there in place of this."
)
_VAULT = (
    "There is no keyring here, so secrets go to an encrypted vault, which needs a passphrase. It stays unlocked for "
    "your clients until this machine restarts. After that, run `holdgate secret unlock`."
)


class InitReport:
    def __init__(self, plan: Plan, *, as_json: bool) -> None:
        self.written: list[FilePlan] = []
        self.errors: dict[str, str] = {}
        self.suggestions: Json = {}
        self.one_prompt: list[Json] = []
        self.hooks: list[Json] = []
        self._plan = plan
        self._as_json = as_json
        self._outcomes: dict[str, TrialResult] = {}
        self._test_approval: str | None = None

    def planned(self) -> None:
        plan = self._plan
        for planned in (each for each in plan.files if each.file.entries or each.file.problem or each.changes):
            self._show_file(planned)
        if plan.changes and plan.draft.config:
            preset, path = plan.draft.config.settings.preset, with_tilde(str(plan.draft.path))
            which = "a new" if plan.draft.is_new else "the"
            self._say(f"This will go in {which} policy at {path}, under the {preset} preset.")
            if not enforcement.declared() and any("command" in each.proposal.settings for each in plan.changes):
                self._say(_NO_SANDBOX, "yellow")
            for note in plan.draft.shell.notes:
                self._say(note)
            if plan.keeps_secrets and plan.secrets_place == "vault":
                self._say(_VAULT)

    def not_written(self, planned: FilePlan, why: str) -> None:
        self.errors[str(planned.file.path)] = why
        self._say(why, "red")

    def tried(self, outcomes: dict[str, TrialResult]) -> None:
        self._outcomes = outcomes
        table = terminal.table("", "", "")
        for name, outcome in outcomes.items():
            table.add_row(text(name, "bold"), text(outcome.status, _STYLES[outcome.status]), text(outcome.message))
        if not self._as_json:
            self._say("")
            terminal.show(Padding.indent(table, 2))
            self._say("")
        if any(outcome.status == "works" for outcome in outcomes.values()):
            self._say(_CHECKED, "dim")
        if any(outcome.status == "failed" for outcome in outcomes.values()):
            self._say("A server that failed is still behind Holdgate. Run `holdgate doctor` to test it again.")

    def test_approval_sent(self, problem: str | None = None) -> None:
        self._test_approval = problem or "sent"
        if problem:
            instead = "To see calls that need you, use `holdgate open` or `holdgate pending`."
            self._say(f"No test approval could be shown, as {problem}. {instead}", "yellow")
        else:
            self._say("A test approval is on your desktop. Real ones arrive the same way.")

    def finish(self, *, dry_run: bool) -> None:
        plan = self._plan
        if self._as_json:
            policy, files = str(plan.draft.path), [self._file(planned) for planned in plan.files]
            said = {"policy": policy, "dry_run": dry_run, "files": files, "test_approval": self._test_approval}
            said |= {"one_prompt": self.one_prompt, "hooks": self.hooks}
            print_json(
                said | {"notes": plan.draft.shell.notes if plan.changes else [], "suggestions": self.suggestions}
            )
        elif self.written:
            count = sum(len(planned.changes) for planned in self.written)
            clients = " and ".join(dict.fromkeys(planned.file.client.title for planned in self.written))
            servers = "1 server is" if count == 1 else f"{count} servers are"
            self._say(f"{servers} now behind Holdgate. Restart {clients}.", "bold green")
            caveat = " A client's own tools, such as its shell, are not covered without a hook." * (not self.hooks)
            self._say(f"`holdgate restore` undoes this.{caveat}", "dim")
        elif any(each["switched"] for each in self.one_prompt) or any(each["added"] for each in self.hooks):
            self._say("No server was added.")
        elif plan.changes and dry_run:
            self._say("This was a dry run, so nothing was changed.")
        elif plan.changes:
            self._say("No client's settings were changed.")
        elif any(each.file.entries or each.file.problem for each in plan.files):
            self._say("Nothing was changed.")
        else:
            self._say(f"No servers were found. Holdgate knows {', '.join(each.title for each in CLIENTS.values())}.")
            self._say("For a project's servers, run this in its folder. For a file elsewhere, use --from and --file.")
        if names := [left.entry.name for each in plan.files for left in each.left if left.entry.enabled]:
            self._say(f"Not protected: {', '.join(names)}. The reasons are above.", "bold yellow")

    def _show_file(self, planned: FilePlan) -> None:
        if self._as_json:
            return
        file = planned.file
        owners = "".join(
            {f", {entry.extension.title}" for entry in file.entries if entry.extension and entry.is_installed}
        )
        where = " on Windows" * any(entry.via_wsl for entry in file.entries)
        heading = text(file.client.title + where + owners, "bold") + text(f"  {with_tilde(str(file.path))}", "dim")
        terminal.console.print(heading, soft_wrap=True)
        if file.problem:
            self._say(f"{file.problem} It is left as it is.", "red", indent=2)
        if behind := [entry.name for entry in file.entries if entry.through_holdgate]:
            self._say(f"Already behind Holdgate: {', '.join(behind)}.", "dim", indent=2)
        if names := [entry.name for entry in planned.overridden]:
            self._say(f"Already overridden by an entry of your own: {', '.join(names)}.", "dim", indent=2)
        for other in self._plan.files:
            overrides = (change.proposal.entry for change in other.changes if change.is_override)
            if names := [entry.name for entry in overrides if entry.file == file.path]:
                where = with_tilde(str(other.file.path))
                self._say(f"This file stays as it is. {where} will override {', '.join(names)}.", indent=2)
        for proposal in (change.proposal for change in planned.changes):
            self._show_server(proposal.entry.name, _remarks(proposal), self._lines(proposal))
        for why in dict.fromkeys(left.why for left in planned.left):
            alike = ", ".join(left.entry.name for left in planned.left if left.why == why)
            self._show_server(alike, "left as is", [(summary.UNPROTECTED, why)])
        for note in planned.notes:
            self._say("")
            self._say(note, "yellow", indent=2)
        self._say("")

    def _show_server(self, name: str, remarks: str, lines: list[summary.Line]) -> None:
        self._say("")
        terminal.show(Padding.indent(text(name, "bold") + text(f"  {remarks}", "dim"), 2))
        table, previous = terminal.table("", ""), ""
        for heading, line in lines:
            style = "yellow" if heading == summary.UNPROTECTED else "dim"
            table.add_row(text(f"{heading * (heading != previous):15}", style), text(line))
            previous = heading
        terminal.show(Padding.indent(table, 4))

    def _lines(self, proposal: Proposal) -> list[summary.Line]:
        config = self._plan.draft.config
        return summary.lines(config, proposal, self._plan.secrets_place if proposal.values else "") if config else []

    def _say(self, message: str, style: str = "", indent: int = 0) -> None:
        if not self._as_json:
            terminal.show(Padding.indent(text(message, style), indent))

    def _file(self, planned: FilePlan) -> Json:
        return {
            "client": planned.file.client.name,
            "file": str(planned.file.path),
            "written": planned in self.written,
            "problem": planned.file.problem or self.errors.get(str(planned.file.path)),
            "servers": [self._server(change.proposal) | _overridden(change) for change in planned.changes],
            "already": [entry.name for entry in planned.file.entries if entry.through_holdgate],
            "overridden": [entry.name for entry in planned.overridden],
            "left": [{"name": left.entry.name, "reason": left.why} for left in planned.left],
            "notes": planned.notes,
        }

    def _server(self, proposal: Proposal) -> Json:
        config, outcome = self._plan.draft.config, self._outcomes.get(proposal.name)
        return {
            "name": proposal.entry.name,
            "server": proposal.name,
            "enabled": proposal.entry.enabled,
            "settings": config.document.data["servers"][proposal.name] if config else None,
            "secrets": proposal.secrets,
            "summary": [f"{heading}: {line}" for heading, line in self._lines(proposal)],
            "trial": outcome and asdict(outcome),
        }


def _overridden(change: Change) -> Json:
    return {"overrides": str(change.proposal.entry.file) if change.is_override else None}


def _remarks(proposal: Proposal) -> str:
    entry, profile = proposal.entry, proposal.settings.get("profile")
    remarks = {
        f"{profile} profile": profile,
        f"in {with_tilde(str(entry.project))}": entry.project and not entry.file.is_relative_to(entry.project),
        f"called {proposal.name} in the policy": proposal.name != entry.name,
        "stays switched off": not entry.enabled,
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)
