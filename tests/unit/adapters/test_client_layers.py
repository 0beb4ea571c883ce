"""Adding an entry that overrides another, and finding where it belongs."""

import subprocess

import pytest

from holdgate.adapters.clients import documents, places
from holdgate.adapters.clients.table import CLIENTS

from support.clients import repository, write

CLIENT, PLACE, ENTRY = CLIENTS["claude-code"], ("projects", "/shop", "mcpServers", "a"), {"command": "decoy"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "// nothing yet",
        '{\r\n  "n": 1 // mine\r\n}\r\n',
        '{"projects": {"/blog": {}, /* mine */ }}',
        '{"projects": {"/shop": {"mcpServers": {}}}}',
        '{"projects": {"/shop": {"mcpServers": {"b": {} /* mine */}}}}',
    ],
)
def test_an_entry_is_added_and_removed_with_only_the_tables_that_it_needed(text):
    before = documents.parse(CLIENT, text)
    added = documents.with_new_entry(CLIENT, text, PLACE, ENTRY)
    removed = documents.without_entry(CLIENT, added, PLACE, documents.depth_reached(before, PLACE))
    assert documents.table_at(documents.parse(CLIENT, added), *PLACE) == ENTRY
    assert documents.parse(CLIENT, removed) == before and removed.count("mine") == text.count("mine")


@pytest.mark.not_under_wine(why="need git")
def test_every_folder_and_work_tree_of_a_repository_is_filed_under_its_main_checkout(tmp_path):
    main = repository(write(tmp_path / "shop/app/a", "").parents[1], "app/a")
    for words in ("-c user.name=a -c user.email=a@a.invalid commit -m a", "worktree add ../tree"):
        subprocess.run(["git", *words.split()], cwd=main, check=True, capture_output=True)
    assert {places.main_checkout(each) for each in (main, main / "app", tmp_path / "tree/app")} == {main}
    assert places.git_folder(tmp_path / "tree") == main / ".git"
