"""Each system's rules, as text. Python's `ntpath` is the independent reader of Windows paths."""

import ntpath
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdgate.system.paths import LINUX, MACOS, WINDOWS, BadPath

NAMES = st.lists(st.text("abAB_é\u00df\u0131İςΣ한", min_size=1, max_size=4), min_size=1, max_size=4)
PIECES = [
    "/",
    "\\",
    ".",
    "..",
    " ",
    ":",
    "C:",
    "c$",
    "?",
    "UNC",
    "//?/",
    "\\??\\",
    "a",
    "É",
    "~1",
    "private",
    "tmp",
    "..namedfork",
]
ANYTHING = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
EACH_SYSTEM = pytest.mark.parametrize("rules", [LINUX, MACOS, WINDOWS], ids=["linux", "macos", "windows"])


def recased(draw, name):
    return "".join(draw(st.sampled_from([each, each.upper(), each.lower()])) for each in name)


@st.composite
def on_windows(draw):
    """A path, and another spelling of it."""
    names, slash = draw(NAMES), st.sampled_from(["/", "\\", "\\\\", "\\.\\", "/x/../"])
    starts = ["C:", "c:", "\\\\?\\C:", "\\\\.\\c:", "//?/C:", "\\??\\C:", "\\\\localhost\\C$", "\\\\?\\UNC\\pc\\c$"]
    steps = (draw(slash) + recased(draw, name) + draw(st.sampled_from(["", ".", " ", ". ."])) for name in names)
    end = draw(st.sampled_from(["", "\\", "::$DATA", ":stream", ":$I30:$INDEX_ALLOCATION"]))
    return "C:/" + "/".join(names), draw(st.sampled_from(starts)) + "".join(steps) + end


@st.composite
def on_macos(draw):
    names, start = draw(NAMES), draw(st.sampled_from(["/tmp", "/private/TMP", "/System/Volumes/Data/private/tmp"]))
    spelled = (unicodedata.normalize(draw(st.sampled_from(["NFC", "NFD"])), name) for name in names)
    steps = (draw(st.sampled_from(["/", "//", "/./", "/\u200c"])) + recased(draw, each) for each in spelled)
    other = start + "".join(steps) + draw(st.sampled_from(["", "/", "/..namedfork/rsrc"]))
    return "/private/tmp/" + "/".join(names), other


@given(on_windows())
def test_on_windows_every_spelling_has_the_same_key(pair):
    path, other = pair
    assert WINDOWS.key(other) == WINDOWS.key(path)
    assert all(WINDOWS.may_be_under(other, folder) for folder in WINDOWS.parents(path))


@given(on_macos().filter(lambda pair: "\u0131" not in pair[0]))  # APFS folds case, and so keeps this one apart from I
def test_on_macos_every_spelling_has_the_same_key(pair):
    path, other = pair
    assert MACOS.key(other) == MACOS.key(path)
    assert all(MACOS.may_be_under(other, folder) for folder in MACOS.parents(path))


@given(on_windows().map(lambda pair: pair[1]) | ANYTHING.map("C:\\".__add__))
def test_a_spelling_that_windows_accepts_means_what_ntpath_says(text):
    try:
        WINDOWS.check(text)
    except BadPath:
        return
    assert WINDOWS.shown(WINDOWS.plain(text))[1:] == ntpath.normpath(text.removeprefix("\\\\?\\"))[1:]


@EACH_SYSTEM
@given(NAMES, NAMES)
def test_the_exact_comparison_allows_only_the_same_names(rules, names, others):
    root = "C:/" if rules is WINDOWS else "/"
    path, folder = root + "/".join(names), root + "/".join(others)
    assert rules.is_under(path, folder) == (names[: len(others)] == others)
    assert rules.may_be_under(path, folder) or not rules.is_under(path, folder)
    assert not rules.may_be_under(f"{path}x", path)


@EACH_SYSTEM
@given(ANYTHING)
def test_any_text_has_one_plain_form_and_few_parents(rules, text):
    path = rules.plain(rules.join("C:/" if rules is WINDOWS else "/", text))
    assert rules.plain(path) == path and rules.is_remote(path) == rules.is_remote(text)
    assert len([*rules.parents(path)]) <= path.count("/")


@pytest.mark.parametrize(
    ("rules", "text", "says"),
    [
        (WINDOWS, r"\\pc\share\a", "network share"),
        (WINDOWS, r"//localhost/C$/a", "network share"),
        (WINDOWS, r"\\?\UNC\pc\share\a", "network share"),
        (WINDOWS, r"\\.\pipe\a", "a device"),
        (WINDOWS, r"\\?\GLOBALROOT\Device\HarddiskVolume3\a", "a device"),
        (WINDOWS, r"\??\Volume{1}\a", "a device"),
        (WINDOWS, r"\\.\C:\a", "Start it with the drive"),
        (WINDOWS, r"\??\C:\a", "Start it with the drive"),
        (WINDOWS, r"\\?\C:\a\..\b", "Start it with the drive"),
        (WINDOWS, r"\\?\C:\a.", "Start it with the drive"),
        (WINDOWS, r"\a", "no drive"),
        (WINDOWS, "/c/Users", "no drive"),
        (WINDOWS, "C:a", "no slash after its drive"),
        (WINDOWS, "C:", "no slash after its drive"),
        (WINDOWS, r"C:\a::$DATA", "stream"),
        (WINDOWS, r"C:\a.\b", "ends in a dot or a space"),
        (WINDOWS, r"C:\a\.. \b", "ends in a dot or a space"),
        (WINDOWS, r"C:\a\NUL", "device"),
        (WINDOWS, r"C:\a\con .txt", "device"),
        (WINDOWS, "C:/a/COM¹", "device"),
        (WINDOWS, r"C:\a\.en<", "Give the name in full"),
        (MACOS, "/a/b/..namedfork/rsrc", "fork"),
        (MACOS, "/.vol/16777220/2", "special folders"),
        (MACOS, "/a/../.NoFollow/Users", "special folders"),
    ],
)
def test_an_ambiguous_spelling_is_refused_with_the_reason(rules, text, says):
    with pytest.raises(BadPath, match=says):
        rules.check(text)
    LINUX.check(text)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (r"C:\Users\ana\notes\a.txt", "C:/Users/ana/notes/a.txt"),
        ("c:/Program Files (x86)/./a/../console.log", "C:/Program Files (x86)/console.log"),
        (r"\\?\C:\Users\ana", "C:/Users/ana"),
        ("C:\\..\\a\\", "C:/a"),
        ("D:\\", "D:/"),
    ],
)
def test_an_ordinary_windows_path_is_accepted(text, plain):
    WINDOWS.check(text)
    assert WINDOWS.plain(text) == plain
