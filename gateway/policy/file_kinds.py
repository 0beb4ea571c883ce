"""Which files hold secrets, and which are run later outside the sandbox, going by their names.

Each pattern is matched against the end of a path, in any letter case. `sandbox/protected.py` lists the files that no
approval opens. These are the ones that ordinary work sometimes needs, so a person is asked.
"""

import re
from collections.abc import Mapping
from functools import cache

from holdgate.system.paths import NATIVE, PathRules

MAY_BE_A_KEY = "a private key"  # as opposed to a certificate, which has the same endings
_NAME, _INSIDE, _YAML = r"[^/]*", r"(/.*)?", r"\.ya?ml"
_SCRIPT = r"\.(bat|cmd|ps1)"  # on Windows
_COPY = r"(~|[._-](bak|backup|old|orig|save|swp|copy|\d+))?"

_SECRETS = {
    "a file of environment variables": (
        rf"\.env([._~ -]{_NAME})?|{_NAME}\.env(\.(local|dev|development|prod|production|staging|test))?",
        rf"\.envrc(\.{_NAME})?|\.flaskenv|\.dev\.vars(\.{_NAME})?|\.envs/.+|\.renviron|env\.local",
    ),
    MAY_BE_A_KEY: (rf"{_NAME}\.(pem|key)",),
    "a private key or a key store": (
        rf"id_(rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key|{_NAME}\.(p8|p12|pfx|ppk|jks|keystore|kdbx|keytab)",
        r"secring\.gpg|age/keys\.txt",
    ),
    "a file of sign-ins": (
        r"\.npmrc|[._]netrc|\.pypirc|\.pgpass|\.my\.cnf|\.git-credentials|\.htpasswd|\.authinfo",
        r"\.dockercfg|\.docker/config\.json|\.(cargo|gem)/credentials(\.toml)?|\.m2/settings\.xml|\.sentryclirc",
        r"\.vault[-_](token|pass\w*)(\.txt)?|key(store)?\.properties|wp-config\.php",
    ),
    "a file of cloud credentials": (
        rf"\.?credentials(\.(json|csv|ya?ml|toml|ini))?|{_NAME}[._-](credentials|accesskeys)\.(json|csv)",
        rf"{_NAME}(service[_-]?account|firebase-adminsdk|client_secret){_NAME}\.json|(gcp|sa)[_-]key\.json",
        rf"({_NAME}\.)?kubeconfig({_YAML})?|\.kube/config|\.s3cfg|\.boto|rclone\.conf|local\.settings\.json",
    ),
    "Terraform's variables or state": (
        rf"{_NAME}\.tfvars(\.json)?|{_NAME}\.tfstate(\.{_NAME})?|\.terraformrc|credentials\.tfrc\.json",
    ),
    "a file of secrets": (
        rf"({_NAME}\.|\.)?secrets?(\.\w+)?\.(json|ya?ml|toml|ini|properties|txt)|\.secrets?{_INSIDE}",
    ),
}
_NO_SECRETS = re.compile(r"(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults|schema)(\.|$)|\.(pub|md|[jt]s)$")

_RUN_LATER = {
    "a CI workflow, which runs with the repository's secrets": (
        rf"\.(github|gitea|forgejo)/(workflows|actions){_INSIDE}|action{_YAML}",
        rf"{_NAME}\.gitlab-ci{_NAME}{_YAML}|\.gitlab/{_NAME}{_YAML}|\.gitlab/ci{_INSIDE}",
        rf"\.(circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|builds){_INSIDE}",
        rf"\.?(travis|drone|woodpecker|cirrus|appveyor|buildkite|bitrise|codemagic|readthedocs){_YAML}",
        rf"\.?(azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec){_NAME}\.(ya?ml|json)|\.(drone|cirrus)\.star",
        rf"jenkinsfile([._-]{_NAME})?|{_NAME}\.jenkinsfile",
    ),
    "a script that runs when the project is installed or built": (
        r"setup\.py|hatch_build\.py|pdm_build\.py|build\.rs|binding\.gyp|extconf\.rb|pkgbuild",
        rf"install(\.sh|{_SCRIPT})|(pre|post)-?install(\.(sh|[cm]?js|ts|py)|{_SCRIPT})",
        r"debian/(\w+\.)?(pre|post)(inst|rm)",
    ),
    "a package manager's or build tool's settings, which decide what it runs": (
        rf"\.npmrc|\.yarnrc({_YAML})?|\.yarn/(plugins|releases){_INSIDE}|\.pnpmfile\.[cm]?js|\.pnp\.c?js|bunfig\.toml",
        rf"\.cargo/config(\.toml)?|(gradlew|mvnw)({_SCRIPT})?|gradle/wrapper{_INSIDE}|\.mvn{_INSIDE}|pip\.(conf|ini)",
    ),
    "installed code, which runs when the project's programs start": (
        rf"(site|user)customize\.py|site-packages/{_NAME}\.pth|node_modules/\.bin{_INSIDE}",
        rf"\.?venv/(bin|scripts){_INSIDE}",
    ),
    "a program that Windows would run in place of the real one, for a command in this folder": (
        r"(git|node|np[mx]|pnpm|yarn|py(thon3?)?|pip3?|uvx?|cmd|powershell|pwsh|holdgate)\.(bat|cmd|com|exe)",
    ),
    "a script that your shell runs when you enter the folder": (
        rf"\.envrc(\.(?!example|sample|template){_NAME})?|\.direnv{_INSIDE}|\.autoenv(\.zsh)?|\.rvmrc",
        rf"\.?mise(\.\w+)?\.toml|\.?mise/(config\.toml|tasks{_INSIDE})|(shell|flake|devenv)\.nix|devbox\.json",
    ),
    "a git hook or its settings, which run when you commit": (
        rf"\.pre-commit-(config|hooks){_YAML}|prek\.toml|\.?lefthook(-local)?\.(ya?ml|toml|json)|\.overcommit{_YAML}",
        rf"\.(husky|githooks|lefthook){_INSIDE}|\.(huskyrc|lintstagedrc|simple-git-hooks)(\.\w+)?",
        r"(husky|lint-staged)\.config\.\w+",
    ),
    "an editor's or dev container's settings, which run commands when the project is opened": (
        rf"\.devcontainer(\.json|{_INSIDE})|\.gitpod(\.ya?ml|\.dockerfile)|\.replit|{_NAME}\.code-workspace",
        rf"\.(vscode|zed)/(tasks|launch|settings)\.json|\.idea/(runconfigurations{_INSIDE}|(workspace|\w+tasks)\.xml)",
        rf"\.run/{_NAME}\.xml|\.(exrc|nvimrc|nvim\.lua|lazy\.lua|dir-locals\.el)|vagrantfile",
    ),
}

# What a browser saves. Nobody edits a capture by hand, but a file with a report's ending may be part of the project.
_CAPTURES = (
    *(".png", ".jpg", ".jpeg", ".webp", ".gif", ".pdf", ".mp4", ".webm"),
    *(".log", ".har", ".json.gz", ".heapsnapshot", ".network-request", ".network-response"),
)
_REPORTS = (".txt", ".md", ".json", ".yml", ".yaml", ".csv", ".html")


def is_capture(path: str) -> bool:
    return NATIVE.fold(path).endswith(_CAPTURES)


def is_report(path: str) -> bool:
    return NATIVE.fold(path).endswith(_REPORTS)


def secrets_kind(path: str, rules: PathRules = NATIVE) -> str | None:
    """What sort of file of secrets this is, if it is one. `.env.example` and a public key are not."""
    found = _kind(_secret_patterns(), folded := rules.fold(path))
    return found if found and not _NO_SECRETS.search(rules.name(folded)) else None


def run_later_kind(path: str, rules: PathRules = NATIVE) -> str | None:
    """What will run this file, if all of it is run. Of a manifest, only a part is: see `manifests.py`."""
    return None if (folded := rules.fold(path)).endswith(".md") else _kind(_run_later_patterns(), folded)


def _kind(patterns: tuple[re.Pattern[str], list[str]], folded: str) -> str | None:
    expression, kinds = patterns
    found = expression.search(f"/{folded}")
    return kinds[int(found.lastgroup[1:])] if found and found.lastgroup else None


@cache
def _secret_patterns() -> tuple[re.Pattern[str], list[str]]:
    return _compiled(_SECRETS, _COPY)


@cache
def _run_later_patterns() -> tuple[re.Pattern[str], list[str]]:
    return _compiled(_RUN_LATER, "")


def _compiled(kinds: Mapping[str, tuple[str, ...]], ending: str) -> tuple[re.Pattern[str], list[str]]:
    groups = (f"(?P<k{at}>(?:{'|'.join(names)}){ending})" for at, names in enumerate(kinds.values()))
    return re.compile(rf"/(?:{'|'.join(groups)})\Z", re.DOTALL), list(kinds)
