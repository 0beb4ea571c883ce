"""What `init` grants for an entry. Nothing is started, and no host is dialled."""

import json
import shlex
import socket

import pytest

from holdgate import system
from holdgate.adapters.clients.entries import entries_in
from holdgate.adapters.clients.table import CLIENTS
from holdgate.admin.onboarding import entry_grants, matching, proposal
from holdgate.policy.profile import Profile

from support.clients import VALUE, write


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "NAME", "Linux")  # for its sandbox; paths are still read as this system reads them
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home := tmp_path / "me"))
    for name in ("data/shop.db", "docs/a.md", "my notes/b.md", "certs/ca.pem", "shop/db/own.db", ".ssh/id"):
        write(home / name, "")
    return home


def proposed(home, line, project=None, **more):
    """`line` is a command as in a shell, after its variables. @@ stands for the home folder."""
    words, env = shlex.split(line.replace("@@", home.as_posix())), {}
    while "=" in words[0]:
        name, _, env[name] = words.pop(0).partition("=")
    data = {"mcpServers": {"a": {"command": words[0], "args": words[1:], "env": env, **more}}}
    (entry,) = entries_in(CLIENTS["claude-code"], (project or home) / ".mcp.json", data, project)
    return proposal.propose(entry, "a", set())


def granted(home, line, project=None, **more):
    sandbox = proposed(home, line, project, **more).settings["sandbox"]
    network = [each for each in sandbox["network"] if each != "public"]
    return {key: value for key, value in (sandbox | {"network": network, "home": ""}).items() if value}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *(
            (f"x {spelling}", {"write": ["~/data"]})
            for spelling in (
                *("--dsn sqlite://@@/data/shop.db", "--dsn=sqlite:///@@/data/shop.db", "sqlite://~/data/shop.db"),
                *("sqlite+aiosqlite:///@@/data/shop.db?mode=rw", "jdbc:sqlite:@@/data/shop.db", "sqlite:///~/data/a"),
                *("duckdb://@@/data/new", "file:@@/data/shop.db?cache=shared", "'Data Source=@@/data/shop.db;Mode=a'"),
                *("--output-file @@/data/new.csv", "--no-ignore @@/data", """--config '{"db": {"path": "~/data"}}'"""),
            )
        ),
        (f"x file://localhost{'/' * system.IS_WINDOWS}@@/my%20notes", {"write": ["~/my notes"]}),
        ("DIRS=@@/docs:~/data x", {"write": ["~/docs", "~/data"]}),
        ("x --dirs '@@/docs, @@/my notes'", {"write": ["~/docs", "~/my notes"]}),
        ("x --dirs file://@@/docs,file://@@/data", {"write": ["~/docs", "~/data"]}),
        ("x '~/docs/**/*.md'", {"read": ["~/docs"]}),
        ("x --output-dir ~/new", {"write": ["~/new"]}),
        ("x --config ~/new", {"read": ["~/new"]}),
        ("x --log-file ~/.ssh/a.log", {"read": ["~/.ssh/a.log"]}),
        ("x --db app.db", {"write": ["$workspace"]}),
        (
            "x postgres://db.test/a?sslrootcert=@@/certs/ca.pem",
            {"read": ["~/certs/ca.pem"], "network": ["db.test:5432"]},
        ),
        ("x sqlite:///:memory: --prefix /api/v1 --exclude ~/docs --blocked-origins https://a.test file:/a%00", {}),
    ],
)
def test_a_path_is_granted_in_any_usual_spelling(home, line, expected):
    assert granted(home, line) == expected


@pytest.mark.parametrize(
    ("line", "hosts"),
    [
        *(
            (line, "db.test:5433")
            for line in (
                *("x db.test:5433", "x --host db.test --port 5433", "x --db-host=db.test --db-port=5433"),
                *("x -h db.test -p 5433", "PGHOST=db.test PGPORT=5433 x", "x 'host=db.test port=5433 dbname=a'"),
                *("x 'Server=tcp:db.test,5433;Database=a'", "x jdbc:postgresql://db.test:5433/a", "x me@db.test:5433"),
                *("x 'postgresql:///a?host=db.test&port=5433'", f"x 'me:{VALUE}@tcp(db.test:5433)/a'"),
                *("x jdbc:oracle:thin:@db.test:5433:a", "MSSQL_SERVER=db.test MSSQL_PORT=5433 x"),
                *("""x '{"db": {"host": "db.test", "port": 5433}}'""", "x 'host=db.test port=5433 password=secret'"),
                *("x 'jdbc:sqlserver://db.test:5433;databaseName=a'", "x postgres://me:postgres@db.test:5433/a"),
            )
        ),
        ("x 'host=db dbname=a'", "db:5432"),
        ("mysql-mcp --host db", "db:3306"),
        ("REDIS_HOST=cache x", "cache:6379"),
        ("x redis:6379 [::1]:9200", "redis:6379 localhost:9200"),
        ("x mongodb://a.test:1,b.test/db", "a.test:1 b.test:27017"),
        ("KAFKA_BROKERS=a:9093,b:9094 x", "a:9093 b:9094"),
        ("NODES=https://a.test,https://b.test:9200 x", "a.test b.test:9200"),
        ("WIKI_DOMAIN=a.test x", "a.test"),
        ("EDITOR_PORT=6400 x --port 5432", "localhost:5432 localhost:6400"),
        ("x http://0.0.0.0:8080/api", "localhost:8080"),
        ("x node:22 12:30 main.py:120 s3://bucket --server stdio a@b.test", ""),
        ("NO_PROXY=a.test:8080 USE_LOCALHOST=true DB_HOST=public x http://public:22", ""),
        ("x --host 169.254.169.254 http://[::ffff:169.254.0.1] 100.100.100.200:80", ""),
        ("API_TOKEN=abc.def:4711 x", ""),
    ],
)
def test_a_host_is_granted_in_any_usual_spelling(home, line, hosts):
    assert granted(home, line) == ({"network": hosts.split()} if hosts else {})


@pytest.mark.parametrize(
    "line",
    [
        *("x --port 3334", "x --callback-port 3334", "OAUTH_REDIRECT_URI=http://localhost:3334/back x"),
        *("x --listen :3334", "x --bind 127.0.0.1:3334", "x --host 0.0.0.0 --port 3334", "WORK_MCP_PORT=3334 x"),
        *("x --transport http --host 127.0.0.1 --port 3334", "PORT=3334 BASE_URL=http://localhost:3334 x"),
    ],
)
def test_a_port_to_listen_on_is_no_way_out(home, line):
    assert granted(home, line) == {"listen": [3334]}


@pytest.mark.only_on("Linux", "macOS", why="need unix sockets")
def test_only_a_databases_socket_is_opened(home, monkeypatch):
    monkeypatch.chdir(home / "data")
    for name in (".s.PGSQL.5433", "engine"):
        with socket.socket(socket.AF_UNIX) as decoy:
            decoy.bind(name)
    (home / "data/mysql.sock").symlink_to("engine")
    assert granted(home, "PGHOST=@@/data PGPORT=5433 x") == {"read": ["~/data/.s.PGSQL.5433"], "unix_sockets": True}
    for line in ("ENGINE_HOST=unix://@@/data/engine x", "x ~/data/mysql.sock"):
        assert granted(home, line) == {} and "will not reach the socket" in proposed(home, line).doubts[0]


def test_a_kubeconfig_gives_its_clusters_and_files_but_a_projects_names_no_file_outside(home):
    config = {
        "clusters": [{"cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": "../certs/ca.pem"}}],
        "users": [{"user": {"exec": {"command": "decoy-login"}}}],
    }
    for name in (".kube/config", "shop/cluster"):
        write(home / name, config)
    both = {"read": ["~/.kube/config", "~/certs/ca.pem"], "network": ["localhost:6443"]}
    assert granted(home, "KUBECONFIG=~/.kube/config x") == both
    assert "decoy-login" in proposed(home, "x --dir ~/.kube").doubts[0]
    assert granted(home, "x --kubeconfig ./cluster", home / "shop")["read"] == ["~/shop/cluster"]


@pytest.mark.not_under_wine(why="need symbolic links")
def test_a_projects_server_gets_that_project_and_never_the_home_folder(home):
    shop = home / "shop"
    (shop / "link").symlink_to(home / "docs")
    assert granted(home, "x", shop) == {"write": ["~/shop"]}
    assert granted(home, "x sqlite:///db/own.db ./link", shop) == {"write": ["~/shop/db", "~/docs", "~/shop"]}
    assert granted(home, "x", shop, cwd="~") == {"write": ["~/shop"]}
    assert "sandbox" not in proposed(home, "uvx mcp-server-time", shop).settings
    for folder, why in ((home, "too broad"), (home / ".ssh", "too broad"), (home / "gone", "does not exist")):
        assert granted(home, "x", folder) == {} and why in proposed(home, "x", folder).doubts[0]


def test_a_projects_file_cannot_file_a_server_under_another_folder(home):
    data = {"projects": {str(home / "docs"): {"mcpServers": {"a": {"command": "x"}}}}}
    assert list(entries_in(CLIENTS["claude-code"], home / "shop/.mcp.json", data, home / "shop")) == []


@pytest.fixture
def needs(monkeypatch):
    def use(hosts=(), **needs):
        monkeypatch.setattr(matching, "by_command", lambda command: "decoy")
        profile = Profile.model_validate({"hosts": list(hosts), "needs": needs})
        for module in (entry_grants, proposal):
            monkeypatch.setattr(module, "built_in_profile", lambda name: profile)

    return use


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A_TOKEN=% x", {"hosts": ["api.a.test"]}),
        ("x --api-key %", {"hosts": ["keys.a.test"]}),
        ("x --api-key=%", {"hosts": ["keys.a.test"]}),
        ("A_TOKEN=% OTHER=https://b.test x", {"hosts": ["api.a.test"]}),
        ("A_TOKEN=% A_URL=https://own.test:8443/a x", {"hosts": ["api.a.test", "own.test:8443"]}),
        ("A_TOKEN=% A_URL=http://localhost:8901 x", {"expose": True}),
        ("B_TOKEN=% B_HOST=own.test A_URL=https://a.test x", {"hosts": ["api.a.test", "own.test"]}),
        ("SIGNING_SECRET=% x", {"expose": True}),
        ("x postgres://me:%@db.test/a", {"expose": True}),
    ],
)
def test_a_secret_is_brokered_to_the_hosts_that_its_profile_gives(home, needs, line, expected):
    needs(
        ["api.a.test"],
        secrets={
            "A_TOKEN": ["api.a.test", "$A_URL"],
            "--api-key": "keys.a.test",
            "B_TOKEN": "api.a.test",
            "SIGNING_SECRET": [],
        },
    )
    found = proposed(home, line.replace("%", VALUE))
    network = found.settings["sandbox"]["network"]
    assert list(found.secrets.values()) == [expected] and VALUE not in json.dumps(found.settings)
    assert "public" not in network and set(expected.get("hosts", ())) <= set(network)


def test_a_profiles_needs_are_added_unless_the_entry_has_its_own(home, needs):
    cases = [{"given": "--attach", "unconfined": "it drives your own browser"}, {"unless": "path", "project": "read"}]
    needs(arguments=["--quiet", "--mode", "a"], env={"A": "1"}, read=["~/docs", "~/gone"], cases=cases)
    assert proposed(home, "x").settings == {
        "command": ["x", "--quiet", "--mode", "a"],
        "cwd": "${workspace:-~}",
        "env": {"A": "1"},
        "profile": "decoy",
        "sandbox": {"read": ["$workspace", "~/docs"]},
    }
    own = proposed(home, "A=2 x ~/data --mode=b").settings
    assert (own["command"][2:], own["env"]) == (["--mode=b", "--quiet"], {"A": "2"})
    assert own["sandbox"] == {"read": ["~/docs"], "write": ["~/data"]}
    assert proposed(home, "x", home / "shop").settings["sandbox"] == {"read": ["~/shop", "~/docs"]}
    for line, why in (("x --attach", "your own browser"), ("x mongodb+srv://db.test/a", "+srv")):
        unconfined = proposed(home, line)
        assert unconfined.settings["sandbox"] == "none" and why in unconfined.notes[0]


@pytest.mark.parametrize(
    ("line", "profile"),
    [
        ("npx -y @vendor/p7@1.2", "p7"),
        ("uvx Vendor_P7", "p7"),
        ("npx vendor_p7", None),
        ("/opt/decoy/p7-server stdio", "p7"),
        ("docker run -i --rm -e A -v a:b images.test/vendor/p7:1 stdio", "p7"),
        ("podman container run --env=A mirror.test:5000/mcp/p7@sha256:ab", "p7"),
        ("npx mcp-remote https://P7.test:443/mcp/readonly?a=b", "p7"),
        ("npx -y @vendor/p7-extra", None),
        ("docker run -e images.test/vendor/p7 other images.test/vendor/p7", None),
        ("docker run other/mcp/p7", None),
        *((f"npx mcp-remote {url}", None) for url in ("https://p7.test/mcpx", "http://p7.test/mcp", "https://p7.test")),
        ("npx mcp-remote https://p7.test.other.test/mcp", None),
    ],
)
def test_a_profile_is_found_among_fifty_by_parsing_only_a_few(home, monkeypatch, request, line, profile):
    for name in (f"p{number}" for number in range(50)):
        keys = f'packages: ["@vendor/{name}", vendor-{name}]\nimages:\n  - vendor/{name}\n  - mcp/{name}\n'
        write(home / f"all/{name}.yaml", f"{keys}programs: {name}-server\nurls: [https://{name}.test/mcp]\ntools: [\n")
    parsed, document = [], matching.Document
    monkeypatch.setattr(matching, "BUILT_IN_PROFILES", home / "all")
    monkeypatch.setattr(matching, "Document", lambda *given: parsed.append(given) or document(*given))
    for module in (entry_grants, proposal):
        monkeypatch.setattr(module, "built_in_profile", lambda name: Profile())
    matching._identities.cache_clear()
    request.addfinalizer(matching._identities.cache_clear)
    assert proposed(home, line).settings.get("profile") == profile and len(parsed) <= 2


@pytest.mark.parametrize(
    ("line", "profile", "hosts"),
    [
        ("SUPABASE_ACCESS_TOKEN=KEY npx -y @supabase/mcp-server-supabase", "supabase", ["api.supabase.com"]),
        ("GITLAB_PERSONAL_ACCESS_TOKEN=KEY npx @zereight/mcp-gitlab", "gitlab", ["gitlab.com"]),
        ("GITLAB_API_URL=https://git.test GITLAB_PERSONAL_ACCESS_TOKEN=KEY mcp-gitlab", "gitlab", ["git.test"]),
        ("JIRA_URL=https://jira.test JIRA_PERSONAL_TOKEN=KEY uvx mcp-atlassian", "atlassian", ["jira.test"]),
        ("npx figma-developer-mcp --figma-api-key=KEY", "figma", ["api.figma.com"]),
    ],
)
def test_a_services_token_goes_only_to_that_service(home, line, profile, hosts):
    found = proposed(home, line.replace("KEY", VALUE))
    assert (found.settings["profile"], [*found.secrets.values()]) == (profile, [{"hosts": hosts}])
    assert "public" not in found.settings["sandbox"]["network"]


@pytest.mark.parametrize(
    ("line", "other_paths"),
    [
        ("npx -y @wonderwhy-er/desktop-commander", "ask"),
        ("uvx markitdown-mcp", "ask"),
        ("npx -y @gongrzhe/server-gmail-autoauth-mcp", "ask"),  # for attachments
        ("npx -y @modelcontextprotocol/server-filesystem @@/docs", None),
        ("uvx mcp-server-git", None),
        ("uvx mcp-server-time", None),
    ],
)
def test_a_server_whose_folders_are_a_guess_asks_about_others(home, line, other_paths):
    assert proposed(home, line).settings.get("other_paths") == other_paths
