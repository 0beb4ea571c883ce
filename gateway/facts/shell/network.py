"""Where a command line may send something. Even a download sends its address."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from holdgate.facts.shell.files import NO_FILES, READERS
from holdgate.facts.shell.words import Command, is_known, names
from holdgate.facts.shell.wrappers import is_interpreter, plain_words

# These take a host with no scheme. Any other program is only suspected of going to a whole URL that it is given.
_WEB = names("curl wget http https xh httpie aria2c lynx w3m links websocat grpcurl")
_HOSTS = names(
    "nc ncat netcat socat telnet ssh sftp ftp tftp mosh ping ping6 dig nslookup host traceroute whois openssl"
)
_COPIERS = names("scp rsync git")
_MAILERS = names("mail mailx sendmail mutt msmtp swaks")
_GIT_SENDS = names("clone push pull fetch remote ls-remote submodule config archive send-email")
_NO_DESTINATION = names("""
    -o --output -O --output-document -H --header -A --user-agent -e --referer -d --data --data-raw --data-binary
    --data-urlencode --json -F --form -T --upload-file -u --user -w --write-out --post-data --post-file --cacert
""")
_TEXT_OPTIONS = names("-m --message -b --body -t --title --notes --description")
_UPLOADS = ("--data", "--json", "--form", "--upload", "--post", "--body", "--header", "--cookie", "--user")
_POWERSHELLS_WEB = names("invoke-webrequest iwr invoke-restmethod irm")
_POWERSHELL_UPLOADS = re.compile(r"-(?:body|infile|form|head|method)", re.IGNORECASE)
_URL = re.compile(r"(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,20}://[^\s\"'<>\\]+", re.IGNORECASE)
_HOST = re.compile(
    r"(?:(?:tcp|udp|ssl|openssl)[46]?:|[^\s@/:]*@)?(?P<host>[^\s/:@=?#]*\.[\w-]+\.?|localhost)(?P<rest>[:/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`|\$\{[^{}]*\}")
_DEVICE = re.compile(r"/dev/(?:tcp|udp)/([^/]+)")


class Send(NamedTuple):
    address: str  # a URL or a mail address; empty if the command line does not say
    is_download: bool = False  # it sends nothing but an address that is written out
    login: str = ""  # the `ann` of `ssh ann@host`


def sends(commands: Sequence[Command], text: str) -> list[tuple[Command, Send]]:
    """If one command's destination is computed, as in `echo URL | xargs curl`, it may be any URL in the line."""
    found = [(command, send) for command in commands for send in _sends(command)]
    if unsure := next((command for command, send in found if not send.address), None):
        found += ((unsure, Send(url)) for url in _urls(text))
    return found


def _sends(command: Command) -> Iterator[Send]:
    program = command.program
    for device in filter(None, map(_DEVICE.match, (*command.inputs, *command.outputs))):
        yield Send(f"https://{device[1]}")
    is_local_git = program == "git" and _GIT_SENDS.isdisjoint(plain_words(command)[1:2])
    if command.is_wrapper or program in NO_FILES or program in READERS or is_local_git:
        return
    skipped = _NO_DESTINATION - {"-O"} if program == "curl" else _NO_DESTINATION if program == "wget" else frozenset()
    skipped |= _TEXT_OPTIONS if program in ("gh", "glab") else frozenset()
    code = command.code if is_interpreter(command) else []  # and not the text of a patch
    words = [word for before, word in zip(command.words, command.arguments, strict=False) if before not in skipped]
    addresses = [address for word in (*words, *code) for address in _addresses(program, word)]
    uploads = command.has_option("dFTHbu") or any(word.startswith(_UPLOADS) for word in command.arguments)
    is_download = all(map(is_known, command.words)) and not (uploads if program in _WEB else "push" in command.words)
    is_download &= not (program in _POWERSHELLS_WEB and any(map(_POWERSHELL_UPLOADS.match, command.arguments)))
    login = next((word.partition("@")[0] for word in words if "@" in word and program not in _WEB), "")
    yield from (Send(each, is_download and program not in _HOSTS, login) for each in addresses)
    is_sender = program in _WEB or (program in _HOSTS and program != "openssl") or program in _MAILERS
    if is_sender and (not addresses or "$input" in words):
        yield Send("")


def _addresses(program: str, word: str) -> Iterator[str]:
    word = _SUBSTITUTION.sub("$x", word)
    if "://" in word:
        yield from _urls(word)
    elif program in _MAILERS:
        yield from re.findall(r"(?<![\w.+-])[\w.+-]+@[\w.-]+", word)
    elif len(word) < 4096 and (found := _HOST.fullmatch(re.sub(r"^--(?:url|proxy)=", "", word))):
        rest = found["rest"] or ""
        if program in _WEB:
            yield f"https://{found['host']}{rest}"
        elif (program in _HOSTS and not rest.startswith("/")) or (program in _COPIERS and rest.startswith(":")):
            yield f"https://{found['host']}" + (f"/{rest[1:].lstrip('/')}" if program == "git" else "")


def _urls(text: str) -> list[str]:
    return [url.rstrip(");,") for url in _URL.findall(text) if not url.lower().startswith("file:")]
