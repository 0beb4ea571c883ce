"""`phone`: setting up Slack or ntfy, so that held calls can be decided away from this machine."""

import secrets
import sys
from collections.abc import Iterable, Mapping

import click

from holdgate.admin import phone_setup
from holdgate.cli import terminal
from holdgate.cli.credentials import stored_secrets
from holdgate.cli.options import config_option, yes_option
from holdgate.cli.terminal import print_json, say
from holdgate.config.environment import current_person
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.errors import SecretError
from holdgate.credentials.references import REFERENCE
from holdgate.credentials.stored import Stored
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.values import Json, Person
from holdgate.service.loop import run_async
from holdgate.system.terminal import is_terminal

_NEW_APP = (
    "At https://api.slack.com/apps, create an app from the manifest that `holdgate phone slack --manifest` prints, and"
    " install it. Under Basic Information, make an app-level token with the scope connections:write."
)


@click.group()
def phone() -> None:
    """Set up approving from a phone, in Slack or ntfy."""


def _users(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    if not all(member.strip() and name.strip() for member, _, name in pairs):
        raise click.BadParameter("it must be a member ID and a person's name, such as U012AB3CD=ann.")
    return {member.strip().upper(): name.strip() for member, _, name in pairs}


@phone.command()
@click.option("--to", metavar="ID", help="Your member ID, such as U012AB3CD, or a channel's ID, such as C012AB3CD.")
@click.option(
    "--user",
    "users",
    metavar="ID=NAME",
    multiple=True,
    callback=_users,
    help="The person that a Slack member ID stands for.",
)
@click.option("--url", metavar="URL", help="The Web API's address, if it is not https://slack.com/api.")
@click.option("--new-tokens", is_flag=True, help="Ask for the app's tokens even if they are stored.")
@click.option("--manifest", is_flag=True, help="Only print the manifest from which Slack creates the app.")
@yes_option
@config_option
def slack(to: str | None, users: dict[str, str], url: str | None, new_tokens: bool, manifest: bool, yes: bool) -> None:
    """Set up approving in Slack, and send a test.

    It asks for the Slack app's two tokens, or reads them from standard input.

    \b
    Examples:
      holdgate phone slack --manifest
      holdgate phone slack --to U012AB3CD
    """
    if manifest:
        print_json(phone_setup.SLACK_MANIFEST)
        return
    setup = _Setup("slack", yes)
    settings: Json = {"to": (to := to and to.strip().upper()), "users": users, "url": url}
    if not setup.config.settings.approvals.slack:
        if not to or not (users or to.startswith(("U", "W"))):
            raise UsageError("Give --to with your member ID, or with a channel's ID and a --user for each approver.")
        settings["users"] = users or {to: current_person()}
        settings |= {"bot_token": "${secret:phone-slack-bot}", "app_token": "${secret:phone-slack-app}"}
    block = setup.plan(settings).settings.approvals.slack
    assert block
    say(f"The card of each held call, with its arguments and changes, will go to {block.to} in Slack.")
    for member, name in block.users.items():
        roles = ", who runs this gateway and has every role" * (name == current_person())
        say(f"A button press by {member} will count as a decision by {name}{roles}.")
    setup.confirm(block.users.values())
    tokens = {block.bot_token: "Bot token (xoxb-…)", block.app_token: "App-level token (xapp-…)"}
    if wanted := [each for each in tokens if new_tokens or setup.is_missing(each)]:
        say(_NEW_APP, "dim")
    setup.finish({reference: _ask(tokens[reference]) for reference in wanted})


@phone.command()
@click.option("--url", metavar="URL", help="Your own ntfy server. Default: https://ntfy.sh.")
@click.option("--token", is_flag=True, help="Ask for an access token, or read it from standard input.")
@click.option("--person", metavar="NAME", help="Whose decision a press is. Default: yours.")
@click.option("--new-topic", is_flag=True, help="Replace the topic. Buttons in the old one stop working.")
@yes_option
@config_option
def ntfy(url: str | None, token: bool, person: str | None, new_topic: bool, yes: bool) -> None:
    """Set up approving in the ntfy app, and send a test.

    It prints a secret topic for you to subscribe to. Anyone who knows that topic can approve your calls.
    """
    setup = _Setup("ntfy", yes)
    before = setup.config.settings.approvals.ntfy
    settings: Json = {"url": url, "topic": None if before else "${secret:phone-ntfy-topic}", "person": person}
    settings["token"] = "${secret:phone-ntfy-token}" if token and not (before and before.token) else None
    block = setup.plan(settings).settings.approvals.ntfy
    assert block
    say(f"The card of each held call, with its arguments and changes, will go to a topic on {block.url}.")
    say(f"Whoever can read that topic can approve calls as {block.person}. So can whoever runs that server.", "yellow")
    setup.confirm([block.person])
    has_moved = bool(before and before.url != block.url)  # the old server knows the old topic
    values = {block.token: _ask("Access token")} if block.token and (token or has_moved) else {}
    if new_topic or setup.is_missing(block.topic) or (has_moved and setup.is_stored(block.topic)):
        values[block.topic] = f"holdgate-{secrets.token_hex(16)}"
    setup.finish(values)
    say(f"In the ntfy app, subscribe to this topic on {block.url}. Keep it as secret as a password:")
    say(values.get(block.topic) or setup.resolver.fill(setup.draft, block.topic), "bold")


@phone.command()
@config_option
def test() -> None:
    """Send a test message to each phone channel that is set up."""
    config, db, has_failed = terminal.load_config(), terminal.open_database(), False
    if not (channels := config.settings.approvals.phones):
        raise HoldgateError("Neither Slack nor ntfy is on. Run `holdgate phone slack` or `holdgate phone ntfy`.")
    for channel in channels:
        try:
            run_async(phone_setup.try_out(config, db, channel, sends=True))
            say(f"A test was sent through {channel}.", "green")
        except (HoldgateError, SecretError) as error:
            has_failed = True
            terminal.warn(f"No test was sent through {channel}. {error}")
    click.get_current_context().exit(has_failed)


class _Setup:
    """Nothing is stored or written unless the test gets through."""

    def __init__(self, channel: str, yes: bool) -> None:
        terminal.require_attended()
        terminal.require_yes(yes)
        self._channel, self._yes = channel, yes
        self.config = self.draft = terminal.load_config()
        self._db = terminal.open_database()
        self._stored: Stored = stored_secrets()
        self.resolver = SecretResolver(self.config.environment, self._db.redactor, self._stored)

    def plan(self, settings: Json) -> ConfigSnapshot:
        self._change, self.draft = phone_setup.plan(self.config, self._channel, settings)
        return self.draft

    def confirm(self, people: Iterable[str]) -> None:
        team = self.draft.team
        for person in dict.fromkeys(team.known_as(Person(name)) for name in people):
            if not team.may_decide(person, person.name):
                say(f"{person.name} cannot decide any call yet. Add them to `roles.approve` in the policy.", "yellow")
        terminal.confirm(f"Send a test, and switch {self._channel} on in {self.config.path}?", self._yes)

    def is_stored(self, reference: str) -> bool:
        return self.draft.secrets[_name(reference)].origin == "stored"

    def is_missing(self, reference: str) -> bool:
        return self.is_stored(reference) and _name(reference) not in self._stored.places()

    def finish(self, values: Mapping[str, str]) -> None:
        """`values` are new secrets, by their references."""
        for name in (_name(reference) for reference in values if not self.is_stored(reference)):
            origin = self.draft.secrets[name].origin
            raise HoldgateError(f'The policy reads the secret "{name}" from its `{origin}`. Change it there.')
        new = {_name(reference): value for reference, value in values.items()}
        trial = phone_setup.try_out(
            self.draft, self._db, self._channel, sends=True, resolver=self.resolver, new_secrets=new
        )
        try:
            run_async(trial)
        except HoldgateError as error:
            raise HoldgateError(f"{error} Nothing was changed.") from None
        place = self._stored.default_place() if new else None
        for name, value in new.items():
            self._stored.set(name, value, place or "vault")
        self._change.write()
        say(f"A test was sent, and {self._channel} is on. Its buttons work while a gateway is running.", "green")
        if place == "vault" and not self._stored.vault.is_unlocked:
            say("Its secrets are in the vault. For your clients to use them, run `holdgate secret unlock`.", "yellow")


def _name(reference: str) -> str:
    return str(REFERENCE.findall(reference)[0])


def _ask(what: str) -> str:
    value: str = click.prompt(what, hide_input=True, err=True) if is_terminal() else sys.stdin.readline()
    if not (value := value.strip().removeprefix("\ufeff")):
        raise UsageError(f"Standard input has no line for: {what}. Nothing was changed.")
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise UsageError(f"{what} has a space or a character that no token has. Nothing was changed.")
    return value
