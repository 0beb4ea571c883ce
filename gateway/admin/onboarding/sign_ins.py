"""A remote server's `auth` in the policy: from its entry's OAuth settings, and from asking the server."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import ValidationError

from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.oauth import OAuth
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.config.environment import VARIABLE
from holdgate.credentials.references import REFERENCE, fill
from holdgate.model.urls import web_url
from holdgate.model.values import Json, digest, to_json
from holdgate.sandbox.egress.route import Route
from holdgate.service.process import process_environment

if TYPE_CHECKING:
    from holdgate.admin.onboarding.hosted import Found

_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\]):\d+(/|$)")
_WELL_KNOWN = re.compile(r"/\.well-known/(oauth-authorization-server|openid-configuration)")

Answers = dict[str, "Found | Unsupported | None"]


def settle(proposal: Proposal, route: Callable[[], Route], answers: Answers | None) -> None:
    """With no `answers` to keep, no server is asked. Raises `Unsupported`."""
    settings, texts, oauth = proposal.settings, proposal.texts, proposal.oauth
    has_token = "authorization" in map(str.lower, settings.get("headers", ()))
    if oauth is None or (has_token and not oauth.is_asked_for):
        return
    said, hosts = _as_written(proposal, oauth), list[str]()
    if answers is not None and _can_ask(proposal):
        if (found := _answer(proposal, said, route, answers)) is None:
            return
        said, hosts = dict(found.oauth), found.hosts
        proposal.notes.append(f"It signs in at {found.issuer}{' with its own OAuth client' * bool(oauth.client_id)}.")
        if said.get("assume_pkce"):
            proposal.notes.append("Its issuer does not advertise PKCE. Holdgate sends it all the same.")
    else:
        if oauth.is_asked_for or not texts.secrets:
            proposal.notes.append("Its sign-in was not checked. If signing in fails, `holdgate restore` undoes this.")
        if not oauth.is_asked_for:
            return
        _without_asking(said)
    if oauth.client_id and oauth.client_secret:
        said["client_secret"] = texts.text(oauth.client_secret, "client_secret")
        proposal.declare_secrets()
    settings |= {"auth": {"oauth": said} if said else "oauth"} | ({"sandbox": {"network": hosts}} if hosts else {})


def _as_written(proposal: Proposal, oauth: OAuth) -> Json:
    def value_of(written: str, name: str) -> str:
        if proposal.entry.is_projects and VARIABLE.search(proposal.texts.plain(written)):
            raise Unsupported(f"It is defined by a project, and its {name} comes from your variables.")
        if not (value := process_environment().fill(proposal.texts.plain(written))):
            raise Unsupported(f"Its {name} comes from a variable that is not set here. Set that, and run this again.")
        return value

    written = {"issuer": oauth.issuer or _WELL_KNOWN.sub("", oauth.metadata_url)}
    written |= {key: getattr(oauth, key) for key in ("client_id", "redirect_uri", "resource")}
    written |= {"authorization_url": oauth.authorization_url, "token_url": oauth.token_url} if oauth.client_id else {}
    said: Json = {key: value_of(text, key) for key, text in written.items() if text}
    if oauth.client_id and not oauth.redirect_uri:
        raise Unsupported("It has an OAuth client of its own, but does not give that client's redirect address.")
    if oauth.redirect_uri and not _LOOPBACK.match(said["redirect_uri"]):
        if oauth.client_id:
            raise Unsupported("Its OAuth client has a redirect address at which only its own client can listen.")
        del said["redirect_uri"]
    return said | ({"scopes": oauth.scopes} if oauth.scopes else {})


def _can_ask(proposal: Proposal) -> bool:
    """This comes before the person has agreed, so a project's file reaches only known vendors, with no variables."""
    if not proposal.entry.enabled or (proposal.entry.is_projects and "profile" not in proposal.settings):
        return False
    text = to_json(proposal.settings)
    secrets = (proposal.texts.secrets[name].variable for name in REFERENCE.findall(text))
    variables = [(name, "") for name in filter(None, secrets)] + VARIABLE.findall(text)
    if proposal.entry.is_projects:
        return not any(os.environ.get(name) or not default for name, default in variables)
    return all(os.environ.get(name) or default for name, default in variables)


def _answer(proposal: Proposal, said: Json, route: Callable[[], Route], answers: Answers) -> "Found | None":
    from holdgate.admin.onboarding import hosted

    settings, texts, oauth = proposal.settings, proposal.texts, proposal.oauth
    assert oauth
    values = {name: texts.preview(f"${{secret:{name}}}") for name in texts.secrets}
    url = fill(process_environment().fill(settings["url"]), values, in_url=True)
    headers = {name: texts.preview(text).strip() for name, text in settings.get("headers", {}).items()}
    try:
        web_url(url)
    except ValueError:
        return None  # the policy will not load with it, and says why
    if (key := digest([url, headers, said, bool(oauth.client_secret), oauth.is_asked_for])) not in answers:
        try:
            question = hosted.Question(url, headers, said, bool(oauth.client_secret), oauth.is_asked_for, route())
            answers[key] = hosted.ask(question)
        except ValidationError:
            answers[key] = Unsupported("Its proxy must be an HTTP proxy, such as http://proxy.example:3128.")
        except Unsupported as error:
            why = str(error)
            for value in filter(None, values.values()):
                why = why.replace(value, "***")
            answers[key] = Unsupported(why)
    if isinstance(answer := answers[key], Unsupported):
        raise answer
    return answer


def _without_asking(said: Json) -> None:
    """The entry itself has to name the issuer, or both endpoints, or an endpoint that leaves no room for a path."""
    endpoint = said.get("token_url") or said.get("authorization_url") or ""
    has_both = "token_url" in said and "authorization_url" in said
    if origin := re.match(r"https?://[^/]+" + r"(?=/[^/]*$)" * (not has_both), endpoint):
        said.setdefault("issuer", origin[0])
    if not has_both:
        said.pop("token_url", None)
        said.pop("authorization_url", None)
    if "issuer" not in said:
        if "client_id" in said:
            how = "Holdgate asks the server only if it is switched on, and not under --dry-run or --no-try."
            raise Unsupported(f"It has an OAuth client of its own, but does not say which server issued that. {how}")
        said.pop("redirect_uri", None)
