"""Reading launchers' commands, and finding what they mean."""

import pytest

from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import copies, npmrc
from holdgate.sandbox.packages.command import parse
from holdgate.sandbox.packages.request import Request

from support.clients import write


@pytest.mark.parametrize(
    ("command", "requirements", "entry", "arguments"),
    [
        ("npx -y @a/b@1 --flag x", ("@a/b@1",), None, ("--flag", "x")),
        ("/opt/npx --yes --package=a -p b tool x", ("a", "b"), "tool", ("x",)),
        ("uvx a@1.2 -y", ("a@1.2",), None, ("-y",)),
        ("uv tool run --with mcp<2 --from a tool", ("a", "mcp<2"), "tool", ()),
        ("npx --registry http://r -y a", ("a",), None, ()),
        ("npm exec --yes -- a --flag", ("a",), None, ("--flag",)),
        ("npm exec a -- --flag", ("a",), None, ("--flag",)),
        ("bunx --bun a@2 x", ("a@2",), None, ("x",)),
        ("pnpm --silent dlx a", ("a",), None, ()),
        ("uv --directory /p run --with b s.py x", ("b",), "s.py", ("x",)),
        ("uvx --from ./tool[cli] go", ("./tool[cli]",), "go", ()),
    ],
)
def test_package_commands_are_understood(command, requirements, entry, arguments):
    package = parse(command.split())
    assert (package.requirements, package.entry, package.arguments) == (requirements, entry, arguments)


@pytest.mark.parametrize("command", ["npx", "npx -y", "npx -c x", "uvx --from", "uvx --from=-e x", "npx ./local"])
def test_a_package_command_that_cannot_be_followed_is_refused(command):
    with pytest.raises(SandboxError):
        parse(command.split())


@pytest.mark.parametrize("command", ["npm start", "bun run a.ts", "uv run --offline a", "uv sync", "npm exec a --flag"])
def test_any_other_launcher_is_an_ordinary_command(command):
    assert parse(command.split()) is None


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("npx own", "app/own.js"),
        ("npx linked", "node_modules/.bin/linked"),
        ("npx @a/b", "node_modules/@a/b/b.js"),
        ("npx @a/b@1.2.3", "node_modules/@a/b/b.js"),
        ("npx @a/b@^1.1", "node_modules/@a/b/b.js"),
        ("npx -p @a/b@1.x linked", "node_modules/.bin/linked"),
        ("npx @a/b@~1.1", None),
        ("npx @a/b@2", None),
        ("npx @a/b@latest", None),
        ("npx -p @a/b -p missing b", None),
        ("pnpm dlx @a/b", None),
        ("npx a/../../x", None),
    ],
)
@pytest.mark.only_on("Linux", "macOS", why="need a sandbox")
def test_a_projects_copy_is_taken_when_npx_would_take_it(tmp_path, command, found):
    write(tmp_path / "app/package.json", {"bin": {"own": "own.js"}})
    write(tmp_path / "node_modules/@a/b/package.json", {"name": "@a/b", "version": "1.2.3", "bin": "b.js"})
    for file in ("app/own.js", "node_modules/.bin/linked", "node_modules/@a/b/b.js"):
        write(tmp_path / file, "")
    assert copies.find(Request(parse(command.split()), str(tmp_path / "app"))) == (found and str(tmp_path / found))


def test_a_registry_that_only_bun_knows_of_is_not_passed_over(tmp_path):
    write(tmp_path / "bunfig.toml", '[install]\nregistry = "https://corp.example"')
    request = Request(parse(["bunx", "a"]), str(tmp_path))
    npmrc.check_launcher("npx", request)
    with pytest.raises(SandboxError, match="names a registry"):
        npmrc.check_launcher("bunx", request)
