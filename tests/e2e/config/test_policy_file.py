"""`check` and `explain`: each mistake is named with its line and a hint."""

import json

import pytest

from support.world import ROOT, tool

FILES = "servers:\n  files:\n    command: [sh]\n    profile: filesystem\n    sandbox: {write: [~/files]}\n"
GIT = "  git:\n    command: [sh]\n    profile: git\n"
RULE = FILES + "rules:\n  - id: notes\n    tools: [files/write_file]\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 8}]\n" for n in range(1, 12))

ERRORS = [
    (FILES + "    sandbx: {}\n", 6, 'unknown key "sandbx" in servers.files. Did you mean "sandbox"?'),
    (FILES.replace("write", "Write"), 5, 'Did you mean "write"?'),
    (RULE + "    verdict: deny\n    verdict: allow\n", 10, '"verdict" is repeated; it is also on line 9'),
    (RULE + "    verdict: alow\n", 9, 'Did you mean "allow"?'),
    (RULE, 7, 'rules[0] needs the key "verdict"'),
    (RULE + "    verdict: deny\n    when: {path: {undr: /a}}\n", 10, 'Did you mean "under"?'),
    (RULE + "    verdict: deny\n    when: {path: /a}\n", 10, "must be a block"),
    (RULE + "    verdict: deny\n    when: {path: {}}\n", 10, "needs one of equals"),
    (RULE + "    verdict: deny\n    when: {$paths: {under: /a}}\n", 10, "is not a role"),
    (RULE + "    verdict: deny\n    when: {path: {regex: '(?=a)'}}\n", 10, "not a valid pattern"),
    (RULE + "    verdict: deny\n    when: {path: {glob: *.pem}}\n", 10, "in quotes"),
    (RULE + "    verdict: deny\n  - {id: notes, tools: files/x, verdict: deny}\n", 10, "also used on line 7"),
    (FILES + "rules:\n  - {tools: [write_file], verdict: deny}\n", 7, "SERVER/NAME"),
    (FILES.replace("filesystem", "filesytem"), 4, 'Did you mean "filesystem"?'),
    (FILES.replace("filesystem", "mine.yaml"), 4, "there is no profile at"),
    (FILES.replace("[sh]", "npx -y thing"), 3, "['npx', '-y', 'thing']"),
    (FILES.replace("[sh]", "[npx, @scope/thing]"), 3, "starts with @ in quotes"),
    (FILES.replace("{write: [~/files]}", "false"), 5, '"none" to run unconfined'),
    (FILES.replace("~/files", "$workspace"), 5, "workspaces:"),
    (FILES.replace("    profile", "\tprofile"), 4, "not tabs"),
    ("version:\xa01\n" + FILES, 2, "Line 1 has a no-break space"),
    (RULE + "    verdict: deny\n    reason:\n", 10, "rules[0].reason is empty"),
    (FILES + "approvals: {wait: 45}\n", 6, "with a unit"),
    (FILES + "default: allow\n", 6, "must be 'deny' or 'ask'"),
    (FILES.replace("write: [~/files]", 'hide: ["*.env"]'), 5, "must be a plain path"),
    (FILES + "version: 2\n", 6, "version must be 1"),
    ("- a\n", 1, "must be a block"),
    ("a: " + "[" * 5000, 1, "nested"),
    (BOMB, 1, "aliases"),
    ("#" * (1 << 20) + "\n", 1, "larger than the limit"),
]


@pytest.mark.parametrize(("text", "line", "says"), ERRORS, ids=[says for *_, says in ERRORS])
def test_a_mistake_is_named_with_its_line(world, text, line, says):
    world.config.write_text(text)
    output = world.cli("check", status=2)
    assert f"holdgate.yaml:{line}: " in output and says in output


WARNINGS = [
    (RULE + "    verdict: deny\n    when: {file: {under: /a}}\n", 10, 'files/write_file has no argument "file"'),
    (RULE.replace("write_file", "write_fiel") + "    verdict: deny\n", 8, 'Did you mean "files/write_file"?'),
    (RULE.replace("files/", "fils/") + "    verdict: deny\n", 8, 'no server "fils"'),
    (RULE.replace("write_file", "write*") + "    verdict: allow\n", 8, "loosens files/write_file"),
    (RULE + "    verdict: allow\n    when: {content: {regex: ok}}\n", 10, "Anchor it"),
    (FILES + GIT + "rules:\n  - {tools: ['git/*'], when: {path: {under: /a}}, verdict: deny}\n", 10, '"repo_path"'),
    (FILES + GIT + "rules:\n  - {tools: ['*'], when: {path: {under: /a}}, verdict: deny}\n", 10, "Use $path"),
    ("servers: {a: {command: [sh]}}\nrules: [{tools: a/*, when: {p: {under: /a}}, verdict: deny}]", 2, "cannot be"),
    ("servers: {a: {command: [sh]}}\n", 1, "all of its tools are hidden"),
    (FILES.replace("{write: [~/files]}", "none"), 5, "unconfined"),
    (FILES.replace("[sh]", "[no-such-program]"), 3, "cannot start"),
    (FILES.replace("~/files", "."), 5, "the policy is inside the write grant"),
    (FILES.replace("write: [~/files]", "read: [~/fils]"), 5, "does not exist"),
]


@pytest.mark.parametrize(("text", "line", "says"), WARNINGS, ids=[says for *_, says in WARNINGS])
def test_a_doubtful_policy_gets_a_warning(world, text, line, says):
    world.config.write_text(text)
    assert [each["line"] for each in world.json("check")["warnings"] if says in each["message"]] == [line]


def test_warnings_use_the_schemas_that_a_server_has_listed(world):
    world.puppet(
        [{"tools": ["p/t"], "when": {"to": {"host": "a.test"}}, "verdict": "ask"}], tools=[tool("t", to="string")]
    )
    world.connect().tools()
    assert "a call can leave it out" in world.cli("check", "--strict", status=1)


CLEAN = RULE + "    when: {path: {under: ~/files/notes}}  # café\n    verdict: notify\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        (
            "---\n# mine\n" + CLEAN.replace("notify", "Notify").replace("[files/write_file]", "files/write_file")
        ).encode(),
    ],
    ids=["clean", "bom-crlf", "utf-16", "typed"],
)
def test_a_policy_means_the_same_however_it_was_saved(world, saved):
    world.config.write_bytes(saved)
    assert world.json("check") == {"valid": True, "errors": [], "warnings": []}
    assert world.json("explain", "files/write_file", '{"path": "~/files/notes/a"}')["verdict"] == "notify"


def test_explain_names_the_line_that_decides_and_runs_nothing(world):
    world.config.write_text(CLEAN)
    allowed = world.json("explain", "files/write_file", '{"path": "~/files/notes/a"}')
    denied = world.json("explain", "files/write_file", '{"path": "/etc/passwd"}')
    assert (allowed["rule"], allowed["line"]) == ("notes", 7)
    assert (denied["verdict"], denied["check"], denied["line"]) == ("deny", "boundary", 5)
    assert "Your policy (strict)" in world.cli("explain", "files/write_file", '{"path": "~/files/a"}')
    assert world.json("log") == []


def test_wrong_usage_exits_with_2(world):
    assert "There is no policy at" in world.cli("run", "files", status=2)
    world.config.write_text(CLEAN)
    assert 'Did you mean "files"?' in world.cli("run", "fles", status=2)
    assert "SERVER/TOOL" in world.cli("explain", "files", status=2)
    assert "not JSON" in world.cli("explain", "files/write_file", "{path: 1}", status=2)


@pytest.mark.parametrize("example", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_examples_load_and_have_no_idle_rules(world, example):
    report = json.loads(world.cli("--config", example, "check", "--json"))
    assert [each for each in report["warnings"] if "never" in each["message"]] == []


def test_a_client_is_told_why_the_gateway_cannot_start(world, era):
    world.config.write_text(FILES + "    sandbx: {}\n")
    wire = world.spawn("files", era)
    assert (
        "holdgate.yaml:6" in wire.request("server/discover" if era == "stateless" else "initialize")["error"]["message"]
    )
    assert wire.close() == 2
