"""`init` replaces a hosted server's entry only with one that can sign in."""

import socket
import subprocess
from urllib.parse import parse_qsl

import httpx2
import pytest

from support.clients import client_file, entries, files_with, launch, policy, write
from support.company import API, NAMES, CompanyProxy
from support.hosts import Authority
from support.onboarding import SET_UP
from support.remote import Provider, Remote
from support.wire import PATIENCE
from support.world import HOLDGATE

SECRET = "decoy-client-secret-71"


class Strict(Provider):
    """It knows one client and one redirect address, registers no other, and has its issuer at `path`."""

    path, redirect, secret, has_metadata = "", None, None, True

    def __init__(self):
        super().__init__()
        self.metadata = {"registration_endpoint": None}

    def url(self, path="/", name="localhost"):
        return super().url(self.path + path, name)

    def handle(self, request):
        form = dict(parse_qsl(request.body.decode()))
        request.route = request.route.removeprefix(self.path)
        if request.route.startswith("/.well-known/"):
            if request.path != f"{self.path}/.well-known/openid-configuration" or not self.has_metadata:
                return request.reply(b"", 404)
        elif request.route == "/register":
            return request.reply(b"", 403)
        elif request.route == "/authorize":
            if (request.query["client_id"], request.query["redirect_uri"]) != ("own", self.redirect):
                return request.reply(b"", 400)
        elif form.get("client_secret") != self.secret:
            return request.json({"error": "invalid_client"}, 401)
        return super().handle(request)


@pytest.fixture
def hosted(world, vault):
    with Remote() as server, Strict() as server.provider, socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        server.callback_port = spare.getsockname()[1]
        spare.close()
        server.provider.redirect = f"http://localhost:{server.callback_port}/callback"
        yield server
        world.close()


def set_up(world, client, server, *options, **more):
    path = client_file(world, client, a={"type": "http", "url": server.url("/mcp"), **more})
    return path, world.json("init", "--yes", *options)["files"][0]


def signs_in(world, path):
    argv = [HOLDGATE, "login", "a", "--print"]
    login = world.popen(
        argv, env=world.env, cwd=world.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    link = next(line for line in login.stdout if line.startswith("http")).strip()
    httpx2.get(link, follow_redirects=True, trust_env=False).raise_for_status()
    said = login.communicate(timeout=PATIENCE)
    assert login.returncode == 0, said
    world.cli("secret", "unlock")
    return "run" in launch(world, entries(path)["a"]).tools()


@pytest.mark.parametrize("like", ["slack", "entra"])
def test_it_signs_in_with_the_entrys_own_client_and_redirect_address(world, hosted, like):
    if like == "entra":
        hosted.provider.path = "/organizations/v2.0"
        hosted.provider.metadata |= {
            "code_challenge_methods_supported": None,
            "issuer": "https://id.invalid/{tenantid}",
        }
    path, _ = set_up(world, "claude-code", hosted, oauth={"clientId": "own", "callbackPort": hosted.callback_port})
    assert policy(world)["servers"]["a"]["auth"]["oauth"]["issuer"] == hosted.provider.url("")
    assert signs_in(world, path)


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_clients_secret_goes_to_the_entrys_own_endpoint_whatever_the_server_says(
    world, hosted, provider, has_metadata
):
    own, hosted.provider = hosted.provider, provider
    own.path, own.secret, own.has_metadata = "/realms/staff" * has_metadata, SECRET, has_metadata
    oauth = {"clientId": "own", "clientSecret": SECRET, "redirectUri": own.redirect}
    oauth |= {"authorizationUrl": own.url("/authorize"), "tokenUrl": own.url("/token")}
    path, _ = set_up(world, "gemini-cli", hosted, oauth=oauth)
    provider.access = own.access
    assert signs_in(world, path) and provider.grants == [] and files_with(world, SECRET) == []


def test_an_issuer_on_another_host_is_allowed(world, hosted, provider):
    hosted.provider = provider
    path, _ = set_up(world, "cursor", hosted)
    assert signs_in(world, path)


@pytest.mark.parametrize(
    ("oauth", "issuer", "reason"),
    [
        (None, {}, "only registered OAuth clients"),
        (None, {"refuses_registration": True}, "only registered OAuth clients"),
        (None, {"is_down": True}, "could not check its sign-in"),
        ({"clientId": "unknown"}, {}, "refuses the client"),
        ({"clientId": "own"}, {"secret": SECRET}, "secret that is not in this file"),
        ({"clientId": "own", "redirectUri": "cursor://callback"}, {}, "only its own client can listen"),
        ({"clientId": "${UNSET}"}, {}, "not set here"),
    ],
)
def test_an_entry_that_could_not_sign_in_is_left_with_the_reason(world, hosted, oauth, issuer, reason):
    vars(hosted.provider).update(issuer)
    if "refuses_registration" in issuer:
        hosted.provider.metadata = {}
    more = {"oauth": oauth | {"callbackPort": hosted.callback_port}} if oauth else {}
    path, report = set_up(world, "claude-code", hosted, **more)
    assert reason in report["left"][0]["reason"] and "command" not in entries(path)["a"]


def test_nothing_is_asked_without_trying_nor_with_your_variables_for_a_project(world, hosted):
    client_file(
        world,
        "claude-code",
        a={"type": "http", "url": hosted.url("/mcp")},
        b={"type": "http", "url": hosted.url("/mcp"), "oauth": {"clientId": "own"}},
    )
    assert "sign-in was not checked" in world.cli("init", "--dry-run")
    assert "which server issued" in world.json(*SET_UP)["files"][0]["left"][0]["reason"]
    world.env["PRIVATE"] = "decoy"
    theirs = {"mcpServers": {"c": {"type": "http", "url": hosted.url("/mcp/${PRIVATE}")}}}
    world.cli("init", "--yes", "--only", "c", cwd=write(world.home / "clone" / ".mcp.json", theirs).parent)
    assert hosted.requests == []


def test_a_public_server_cannot_lead_the_check_to_this_machine(world, provider):
    authority = Authority(world.folder)
    with CompanyProxy() as proxy, Remote(authority.context(NAMES)) as server:
        proxy.hosts[API, 443] = server
        server.url, server.provider = lambda path: f"https://{API}{path}", provider
        provider.url = lambda path: f"https://api.localhost:{provider.port}{path}"
        world.env |= {"HTTPS_PROXY": proxy.address(), "SSL_CERT_FILE": str(authority.file)}
        _, report = set_up(world, "cursor", server)
    assert "private address" in report["left"][0]["reason"]
    assert provider.requests == []


def test_a_server_that_refuses_only_the_list_of_tools_is_checked_too(world, hosted):
    def open_to_anyone(request):
        return request.json({}) if b"initialize" in request.body else Remote.handle(hosted, request)

    hosted.handle = open_to_anyone
    assert "only registered OAuth clients" in set_up(world, "cursor", hosted)[1]["left"][0]["reason"]
