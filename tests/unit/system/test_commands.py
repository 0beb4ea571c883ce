import pytest

from holdgate.system import commands


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ("cmd /c npx -y a", "npx -y a"),
        (r"C:\Windows\System32\CMD.EXE /d /s /C npx a&b", "npx a&b"),
        *((script, script) for script in ("cmd /c cd a && npx b", "cmd /c npx a 2>&1", "cmd /k npx", "cmd /c", "npx")),
        *((script, script) for script in ("cmd /c set A=1&& npx b", "cmd /c CD a&npx b", "cmd /c call npx b")),
    ],
)
def test_cmd_is_left_out_unless_it_is_given_a_script(written, run):
    assert commands.without_cmd(written.split()) == run.split()


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("@scope/name@1.0", "@scope/name@1.0"),
        ("", '""'),
        ("a&b", '"a&b"'),
        ("a=b", '"a=b"'),
        ('a"&b', '"a""&b"'),
        ('a\\"b', '"a\\\\""b"'),
        ("C:\\a b\\", '"C:\\a b\\\\"'),
        ("%TEMP%", '"%HOLDGATE_PERCENT%TEMP%HOLDGATE_PERCENT%"'),
    ],
)
def test_a_batch_files_argument_is_quoted(word, written):
    assert commands.batch_line(["npx.cmd", word]) == f"npx.cmd {written}"


def test_a_line_break_is_refused_since_it_would_end_the_command():
    with pytest.raises(OSError, match="line break"):
        commands.batch_line(["npx.cmd", "a\nb"])
