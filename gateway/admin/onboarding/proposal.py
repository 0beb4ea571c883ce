"""What one entry of a client becomes: a server in the policy, and a new entry that starts the gateway."""

import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from holdgate.adapters.clients.entries import Entry, is_ignored
from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.launches import Launch, launch_of, with_login_as_header
from holdgate.adapters.clients.oauth import OAuth
from holdgate.admin.onboarding import company_network, matching, sandbox_grants, timeouts, windows_home
from holdgate.admin.onboarding.env_files import EnvFile, env_file_of
from holdgate.admin.onboarding.launchers import Launcher
from holdgate.admin.onboarding.named.paths import WORKSPACE
from holdgate.admin.onboarding.named.settings import pairs
from holdgate.admin.onboarding.secret_detection import names_a_secret
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.admin.onboarding.variables import Translator, is_a_word
from holdgate.config.environment import VARIABLE, expand
from holdgate.config.outbound import without_outbound
from holdgate.config.paths import WORKSPACE_OR_HOME
from holdgate.config.snapshot import built_in_profile
from holdgate.model.values import Json
from holdgate.sandbox import containers
from holdgate.sandbox.paths import is_under
from holdgate.sandbox.protected import in_home
from holdgate.service.process import launch_folder, process_environment
from holdgate.system.paths import NATIVE

_RELATIVE = re.compile(r"(?:--[\w-]+=)?\.\.?(?:[/\\]|$)")
_SET_BY_THE_GATEWAY = ("accept", "content-type")


@dataclass
class Proposal:
    entry: Entry
    name: str  # in the policy
    texts: Translator
    settings: Json = field(default_factory=dict)
    secrets: dict[str, Json] = field(default_factory=dict)  # the policy's entry for each
    inherited: list[str] = field(default_factory=list)  # the variables that the client has to pass on by name
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why it may fail at a call, though it starts
    oauth: OAuth | None = None  # of a remote server

    @property
    def values(self) -> dict[str, str]:
        """The secrets that leave the client's file."""
        return {name: secret.value for name, secret in self.texts.secrets.items() if secret.value}

    def declare_secrets(self) -> None:
        for name, secret in self.texts.secrets.items():
            self.secrets[name] = self.secrets.get(name, {}) | ({"env": secret.variable} if secret.variable else {})


def propose(entry: Entry, name: str, taken_secrets: set[str]) -> Proposal:
    """Raises `Unsupported`."""
    launch, proposal = launch_of(entry), Proposal(entry, name, Translator(entry, name, taken_secrets))
    if is_ignored(entry.client, entry.settings):
        proposal.notes.append(f"It has no `type`, so {entry.client.title} has been skipping it. It will start now.")
    # A container makes its own connections. For any other server, the proxy and CAs become the gateway's.
    env = {} if launch.command and containers.explanation(launch.command) else launch.env
    launch = replace(launch, env=without_outbound(env) if env else launch.env)
    if url := launch.url or _bridged_url(launch):
        _remote(proposal, *with_login_as_header(entry, launch, url))
        if profile := matching.by_url(proposal.texts.preview(proposal.settings["url"])):
            proposal.settings["profile"] = profile
    else:
        env_file = env_file_of(entry, launch.env_file, proposal.texts, launch.env)
        env = env_file.outbound | env
        _local(proposal, launch, env_file)
    proposal.settings |= timeouts.settings_for(entry)
    if block := company_network.from_entry(env, proposal.texts, str(entry.project or launch_folder())):
        proposal.settings["outbound"] = block
        proposal.notes += (f"It {said}." for said in company_network.in_words(block, proposal.texts.preview))
    proposal.declare_secrets()
    for secret in proposal.texts.secrets.values():
        if is_a_word(secret.value):
            effect = "which will be hidden and refused wherever it comes up"
            proposal.notes.append(f"{secret.label} is a plain word, {effect}. Change it.")
    return proposal


def _local(proposal: Proposal, launch: Launch, env_file: EnvFile) -> None:
    texts, project = proposal.texts, proposal.entry.project
    options = ["", *(word if re.fullmatch(r"--[\w-]+", word) else "" for word in launch.command)]
    command = [texts.text(word, "" if word.startswith("--") else options[at]) for at, word in enumerate(launch.command)]
    env = {name: texts.inherited(name, is_secret=names_a_secret(name)) for name in launch.inherited if name != "PATH"}
    env |= env_file.secrets
    env |= {name: texts.text(value, name) for name, value in launch.env.items() if name != "PATH"}
    if "PATH" in launch.env and proposal.entry.is_projects:
        proposal.notes.append("Its PATH is left out, as a project may not choose the programs that Holdgate runs.")
    elif "PATH" in launch.env:  # the gateway finds the program, and gives it a PATH that holds in the sandbox
        texts.kept["PATH"] = launch.env["PATH"]

    words, values = [*map(texts.preview, command)], {name: texts.preview(value) for name, value in env.items()}
    values = env_file.values | values
    if not words[0]:
        raise Unsupported("Its program is a variable that is not set here, so Holdgate cannot tell what it needs.")
    has_folder = project or launch.cwd or any(map(_RELATIVE.match, (*words, *values.values())))
    cwd = _folder(texts.preview(texts.text(launch.cwd)), str(project or "")) if has_folder else ""
    own_path = None if proposal.entry.is_projects else launch.env.get("PATH", "")
    launcher = Launcher(command, words, env, values, cwd, own_path)
    command, words, values, cwd = launcher.command, launcher.words, launcher.values, launcher.cwd
    secrets = [texts.preview(f"${{secret:{name}}}") for name in texts.secrets]
    given = sandbox_grants.propose(words, values, cwd, secrets, offline=launch.is_sandboxed, project=str(project or ""))
    if given.sandbox is None and given.profile and built_in_profile(given.profile).needs.project:
        given.cwd = WORKSPACE_OR_HOME
    launching = launcher.complete(given)
    if given.sandbox is not None:
        if env_file.secrets:  # or the server could read there what is kept from it
            given.sandbox["hide"] = [env_file.path]
        if proposal.entry.via_wsl:
            windows_home.hide_settings(given.sandbox)
        if extension := proposal.entry.extension:
            _grant_own_code(given.sandbox, str(extension.root), [*words, *values.values(), cwd])
    proposal.notes += env_file.notes
    settings = {
        "command": command + given.arguments,
        "cwd": with_tilde(cwd) or given.cwd,
        "env": env | given.env,
        "env_file": env_file.path,
        **launching,
        "profile": given.profile,
        "sandbox": "none" if given.sandbox is None else given.sandbox,
        "path_arguments": given.path_arguments,
        "other_paths": given.other_paths,
    }
    proposal.settings = {key: value for key, value in settings.items() if value}
    for name in texts.secrets:
        holders = (setting for setting, text in (*pairs(command), *env.items()) if f"${{secret:{name}}}" in text)
        proposal.secrets[name] = given.secret_entry(holders)
    proposal.notes += given.notes
    proposal.doubts += given.doubts
    secret_variables = {secret.variable for secret in texts.secrets.values()}
    unknown = [name for name in dict.fromkeys(texts.awaited) if name not in {*os.environ, *secret_variables}]
    if unknown and given.sandbox is not None:
        proposal.notes.append(f"Any folder or private host in {', '.join(unknown)} has to be added to its `sandbox`.")
    has_own_folder = given.cwd.startswith("${workspace:-~/")  # it works there when no project is open
    if WORKSPACE in str(settings) and proposal.entry.client.name == "claude-desktop" and not has_own_folder:
        proposal.doubts.append(f"Claude Desktop opens no project. In the policy, put a folder in place of {WORKSPACE}.")
    if launch.is_sandboxed:
        if given.sandbox is None:
            raise Unsupported("Its client keeps it in a sandbox, and Holdgate could not.")
        proposal.notes.append("Holdgate's sandbox takes the place of the client's own.")


def _remote(proposal: Proposal, launch: Launch, url: str) -> None:
    texts = proposal.texts
    url = _with_known_host(texts.text(url, is_url=True))
    written = {name: value for name, value in launch.headers.items() if name.lower() not in _SET_BY_THE_GATEWAY}
    headers = {name: texts.text(value, name) for name, value in written.items()}
    for name, (prefix, variable) in launch.inherited_headers.items():
        headers[name] = prefix + texts.inherited(variable, is_secret=names_a_secret(name) or names_a_secret(variable))
        proposal.inherited.append(variable)
    settings, proposal.oauth = {"url": url, "headers": headers}, launch.oauth
    proposal.settings = {key: value for key, value in settings.items() if value}
    proposal.secrets = {name: {} for name in texts.secrets}
    if VARIABLE.match(url):  # a stored token must not follow a variable to another host
        host = urlsplit(process_environment().fill(url)).netloc
        proposal.secrets |= {name: {"hosts": [host]} for name in proposal.values}


def _with_known_host(url: str) -> str:
    """Every process has to be able to load the policy, so a variable in the host gets a default."""

    def with_default(found: re.Match[str]) -> str:
        if found[2] or re.search(r"://.*/", process_environment().fill(url[: found.start()])):
            return found[0]
        value = os.environ.get(found[1], "")
        if not re.fullmatch(r"(?:https?://)?[\w.:-]+(?:/[a-z\d/._-]{0,24})?", value):
            fix = "Set that to a plain address here, and run this again."
            raise Unsupported(f"Its address comes from {found[1]}. {fix}")
        return f"${{env:{found[1]}:-{value}}}"

    return VARIABLE.sub(with_default, url)


def _bridged_url(launch: Launch) -> str:
    """`mcp-remote URL` signs in through a browser, which a sandbox lacks, so the gateway connects to URL itself."""
    words = [word for word in launch.command[1:] if word not in ("-y", "--yes", "--enable-proxy")]
    is_bridge = len(words) == 2 and words[0].partition("@")[0] == "mcp-remote" and not launch.env
    return words[1] if is_bridge else ""


def _folder(written: str, project: str) -> str:
    """With no project, the client starts the gateway in the folder that it would have started the server in."""
    if written.startswith(WORKSPACE):
        return written
    return expand(written, project) if project or written.startswith("~") or NATIVE.is_absolute(written) else WORKSPACE


def _grant_own_code(sandbox: Json, root: str, texts: list[str]) -> None:
    """An extension usually lies among its client's settings, which are hidden from every grant but `code`."""
    is_hidden = any(each.hidden and is_under(root, each.path) for each in in_home())
    for key in ("read", "write", "code") if is_hidden else ():
        if outside := [path for path in sandbox.pop(key, ()) if not is_under(os.path.expanduser(path), root)]:
            sandbox[key] = outside
    if any(root in text for text in texts):
        key = "code" if is_hidden else "read"
        sandbox[key] = list(dict.fromkeys([*sandbox.get(key, ()), with_tilde(root)]))
