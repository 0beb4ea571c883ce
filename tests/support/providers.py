"""Loopback providers whose tokens have the shapes that Okta, Entra, Keycloak and Google document."""

import re
import time
from functools import cache
from urllib.parse import urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from ruamel.yaml import YAML

from support.people import Signed
from support.remote import Provider
from support.services import free_port
from support.world import ROOT

PEOPLE = ["alice", "bob", "carol", "dave"]
GROUPS = ["staff", "leads", "suspended"]
FOUR_EYES = {"tools": ["p/save"], "verdict": "ask", "approvals": 2, "self_approval": False}


@cache
def _rsa_key():
    return rsa.generate_private_key(65537, 2048)


class Documented(Provider):
    """Serves a gateway with the YAML under `heading` in the docs. Only the two hosts in it are replaced."""

    heading, path, subject_types = "", "", ("public",)

    def serve(self, world, oidc=None, **settings):
        page = (ROOT / "docs/teams/identity-providers.md").read_text().partition(f"\n## {self.heading}\n")[2]
        self.gateway = f"http://127.0.0.1:{(port := free_port())}"
        text = re.search(r"```yaml\n(.*?)```", page, re.S)[1].replace("https://gateway.corp.example", self.gateway)
        policy = YAML(typ="safe").load(text)
        self.oidc = policy["serve"]["auth"]["oidc"]
        self.path = urlsplit(self.oidc["issuer"]).path
        self.oidc |= {"issuer": self.url("")} | (oidc or {})
        self.metadata["subject_types_supported"] = self.subject_types
        world.env["DECOY"] = "decoy-client-secret"
        world.policy(**policy | {"secrets": {"oidc": {"env": "DECOY"}}, "rules": [FOUR_EYES]} | settings)
        self.world, self.served = world, world.serve("--port", str(port))
        return self.served

    def token(self, name, groups=("staff",), **claims):
        """What an AI client gets by asking for the scopes that the gateway advertises."""
        scopes = self.served.get("/.well-known/oauth-protected-resource/mcp").json().get("scopes_supported", [])
        return self.encode(self.access_claims(name, list(groups), scopes) | claims)

    def id_token(self, name, groups=("staff",), **claims):
        return self.encode({"aud": self.oidc["client_id"]} | self.id_claims(name, list(groups)) | claims)

    def console(self, name, groups=("staff", "leads"), **claims):
        self.person = name, list(groups), claims
        return Signed(self.world, self.served)

    def identity(self, asked):
        name, groups, claims = self.person
        identity = self.id_token(name, groups, nonce=asked["nonce"], **claims)
        return {"id_token": identity, "access_token": self.sign_in_token(name, groups, asked["scope"].split())}

    def sign_in_token(self, name, groups, scopes):
        return self.encode(self.access_claims(name, groups, scopes))

    def encode(self, claims):
        claims = {"iss": self.url(""), "iat": int(time.time()), "exp": int(time.time()) + 3600} | claims
        return jwt.encode({k: v for k, v in claims.items() if v not in (None, [])}, _rsa_key(), "RS256", {"kid": "k"})

    def url(self, path="/", name="localhost"):
        return super().url(self.path + path, name)

    def handle(self, request):
        if not request.route.startswith(self.path):
            return request.reply(b"", 404)
        request.route = request.route.removeprefix(self.path)
        if request.route != "/keys":
            return super().handle(request)
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_rsa_key().public_key(), True)
        return request.json({"keys": [key | {"kid": "k", "use": "sig"}]})


class Okta(Documented):
    heading = "Okta"

    def access_claims(self, name, groups, scopes):
        about = {"sub": f"{name}@corp.example", "uid": f"00u1{name}", "groups": groups}
        return about | {"ver": 1, "aud": f"{self.gateway}/mcp", "cid": "0oa1client", "scp": scopes}

    def id_claims(self, name, groups):
        """With an access token beside it, the ID token may lack the profile's claims."""
        return {"ver": 1, "sub": f"00u1{name}", "amr": ["pwd"], "at_hash": "decoy", "groups": groups}


class Entra(Documented):
    heading, subject_types = "Microsoft Entra ID", ("pairwise",)

    def access_claims(self, name, groups, scopes):
        audience, prefix = self.oidc["audience"], f"{self.gateway}/mcp/"
        granted = " ".join(each.removeprefix(prefix) for each in scopes if each.startswith(prefix))
        return self.id_claims(name, groups) | {"aud": audience, "sub": f"{name}-at-{audience}", "scp": granted}

    def id_claims(self, name, groups):
        ids = [f"bbbbbbbb-0000-1111-2222-{GROUPS.index(each) + 1:012}" for each in groups]
        about = {"oid": f"aaaaaaaa-0000-1111-2222-{PEOPLE.index(name) + 10:012x}", "groups": ids}
        return about | {"ver": "2.0", "tid": self.path.split("/")[1], "sub": f"{name}-at-{self.oidc['client_id']}"}

    def sign_in_token(self, name, groups, scopes):
        """For Microsoft Graph, since the console asks for no scope of its own."""
        return self.encode({"iss": "https://graph.example/", "aud": "graph", "sub": f"{name}-at-graph"})


class Keycloak(Documented):
    heading, subject_types = "Keycloak", ("public", "pairwise")

    def access_claims(self, name, groups, scopes):
        about = self.id_claims(name, groups * ("mcp" in scopes)) | {"typ": "Bearer", "at_hash": None}
        return about | {"aud": [f"{self.gateway}/mcp", "account"], "scope": " ".join(scopes), "azp": "client"}

    def id_claims(self, name, groups):
        about = {"sub": f"f47ac10b-0000-4372-a567-{PEOPLE.index(name) + 10:012x}", "preferred_username": name}
        about |= {"email": f"{name}@corp.example", "email_verified": False}
        return about | {"typ": "ID", "at_hash": "decoy", "groups": groups}

    def identity(self, asked):
        name, groups, claims = self.person
        self.person = name, groups * ("mcp" in asked["scope"].split()), claims  # the mapper belongs to that scope
        return super().identity(asked)


class Google(Documented):
    heading = "Google"

    def token(self, name, groups=()):
        return self.world.token(name)

    def id_claims(self, name, groups):
        about = {"sub": f"10769150350006150715{PEOPLE.index(name) + 1}", "hd": "corp.example"}
        return about | {"email": f"{name}@corp.example", "email_verified": True, "at_hash": "decoy"}

    def sign_in_token(self, name, groups, scopes):
        return "ya29.decoy-opaque-token"
