"""A team's gateway as it is deployed: in Chromium, with an identity provider, over TLS, and on two replicas."""

import base64
import hashlib
import itertools
import shutil
import socket
import ssl

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import expect

from support.hosts import Authority, Host
from support.providers import Okta
from support.remote import Provider, Routed
from support.served import POST, bearer
from support.services import free_port

pytestmark = pytest.mark.http_only

SIGN_IN = "Sign in with your organisation"


class Balancer(Host):
    """Sends each request to the next replica. A sign-in always ends on another replica than it began on."""

    def __init__(self, ports):
        super().__init__(handler=Routed)
        self.ports, self.last, self._turns = ports, {}, itertools.count()

    def handle(self, request):
        turn = {"/login/provider": 0, "/login/callback": 1}.get(request.route, next(self._turns))
        self.last[request.route] = port = self.ports[turn % len(self.ports)]
        request.headers.replace_header("Connection", "close")
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        request.close_connection = True
        with socket.create_connection(("127.0.0.1", port)) as replica:
            replica.sendall(f"{request.requestline}\r\n{head}\r\n".encode() + request.body)
            while chunk := replica.recv(65536):
                request.wfile.write(chunk)


def approve(page):
    page.get_by_role("button", name="Approve", exact=True).click()


def test_people_sign_in_with_okta_and_only_others_can_approve(world, save, browser):
    with Okta() as okta:
        served = okta.serve(world)
        client = served.connect(token=okta.token("alice"))
        held = client.call("save", **save).id
        for name, says in (("alice", None), ("bob", "1 more"), ("carol", "Approved")):
            okta.person = name, ["staff", "leads"], {}
            with browser.new_page() as page:
                page.goto(f"{served.address}/calls/{held}")
                page.get_by_role("link", name=SIGN_IN).click()
                page.get_by_text("from test, as alice").wait_for()
                if says:
                    approve(page)
                    expect(page.locator("#said")).to_contain_text(says)
                else:
                    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)
                page.get_by_role("button", name="Sign out").click()
                page.get_by_role("link", name=SIGN_IN).wait_for()
        assert client.call("save", **save).state == "succeeded" and len(world.received()) == 1


def test_sign_in_and_approval_over_tls_under_the_public_name(world, save, browser):
    authority, both, port = Authority(world.folder), world.folder / "host.pem", free_port()
    world.env["SSL_CERT_FILE"] = str(authority.file)
    with Provider(authority.context(["localhost", "gateway.example"])) as provider:
        address, oidc = f"https://gateway.example:{port}", {"issuer": provider.url(""), "client_id": "console"}
        serve = {"url": address, "tls": {"cert": both, "key": both}, "auth": {"oidc": oidc}}
        world.policy(serve=serve, roles={"approve": ["bob"]})
        world.serve("--port", str(port))
        token, trusting = provider.sign(f"{address}/mcp"), ssl.create_default_context(cafile=authority.file)

        def call():
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
            meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
            frame = {"id": 1, "method": "tools/call", "params": {"name": "save", "arguments": save, "_meta": meta}}
            headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "save"}
            headers |= POST | bearer(token) | {"host": f"gateway.example:{port}"}
            with httpx2.Client(headers=headers, verify=trusting, trust_env=False, timeout=40) as http:
                http.post(f"https://127.0.0.1:{port}/mcp/p", json={"jsonrpc": "2.0", **frame}).raise_for_status()

        call()
        held, provider.person = world.held(), {"sub": "bob"}
        key = x509.load_pem_x509_certificate(both.read_bytes()).public_key()
        pin = base64.b64encode(
            hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        )
        names = "--host-resolver-rules=MAP gateway.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost"
        args = [names, "--no-proxy-server", f"--ignore-certificate-errors-spki-list={pin.decode()}"]
        with browser.browser_type.launch(executable_path=shutil.which("chromium"), args=args) as pinned:
            page = pinned.new_page()
            page.goto(f"{address}/calls/{held}")
            page.get_by_role("link", name=SIGN_IN).click()
            page.get_by_text("as alice").wait_for()
            approve(page)
            page.get_by_text("Approved by bob").wait_for()
            cookies = [(each["name"], each["secure"], each["httpOnly"]) for each in page.context.cookies()]
        assert cookies == [("holdgate", True, True)]
        assert provider.grants[0]["redirect_uri"] == f"{address}/login/callback"
        call()
        assert world.state_of(held) == "succeeded" and len(world.received()) == 1


@pytest.mark.parametrize("database", ["postgresql"])
@pytest.mark.guarantee(32)
def test_the_console_works_when_each_request_goes_to_another_replica(world, save, provider, browser):
    ports, oidc = [free_port(), free_port()], {"issuer": provider.url(""), "client_id": "console"}
    with Balancer(ports) as balancer, browser.new_page() as page:
        address = balancer.url("", "127.0.0.1")
        world.policy(serve={"url": address, "auth": {"oidc": oidc}, "drain": "1s"}, roles={"approve": ["bob"]})
        replicas = [world.serve("--port", str(each), HOLDGATE_HOME=str(world.folder / str(each))) for each in ports]
        for replica, port in zip(replicas, ports, strict=True):
            replica.port = port  # an AI client talks to one directly
        client = replicas[1].connect(token=provider.sign(f"{address}/mcp"))
        provider.person = {"sub": "bob"}
        page.goto(address)
        page.get_by_role("link", name=SIGN_IN).click()
        page.get_by_text("Nothing needs you.").wait_for()
        assert balancer.last["/login/provider"] != balancer.last["/login/callback"]

        def approved_runs_once(body):
            before = len(world.received())
            assert client.call("save", **save | {"body": body}).state == "input_required"
            page.locator(".card").wait_for()
            approve(page)
            page.get_by_text("Nothing needs you.").wait_for()
            assert client.call("save", **save | {"body": body}).state == "succeeded"
            assert len(world.received()) == before + 1

        approved_runs_once("with both")
        balancer.ports = ports[1:]
        replicas[0].process.kill()
        page.reload()
        approved_runs_once("with one left")
