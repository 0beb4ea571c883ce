"""A stand-in for WSL: a folder for drive C, and the three programs that join Windows to Linux."""

from support.clients import launch, write
from support.world import PYTHON

HOME = r"C:\Users\Zoë Day"
VARIABLES = {"USERPROFILE": HOME, "APPDATA": rf"{HOME}\AppData\Roaming", "LOCALAPPDATA": rf"{HOME}\AppData\Local"}

_WSLPATH = r"""
assert sys.argv[1] == "-u"
if sys.argv[2][:2].upper() != "C:":
    sys.exit(f"wslpath: {sys.argv[2]}")
print(DRIVE + sys.argv[2][2:].replace("\\", "/"))
"""
_CMD = r"""
assert sys.argv[1:] == ["/d", "/u", "/c", "set"]
sys.stdout.buffer.write("".join(f"{name}={value}\r\n" for name, value in VARIABLES.items()).encode("utf-16-le"))
"""
_WSL = """
at = sys.argv.index("--exec")
options = dict(zip(sys.argv[1:at:2], sys.argv[2:at:2]))
assert options["--distribution"] == "Ubuntu"
passed = (name.partition("/")[0] for name in os.environ.get("WSLENV", "").split(":"))
env = {name: os.environ[name] for name in ("HOME", "PATH", *passed) if name in os.environ}
os.execve(sys.argv[at + 1], sys.argv[at + 1 :], env)
"""


class Wsl:
    def __init__(self, world, **variables):
        self.world, self.drive, self.programs = world, world.folder / "mnt/c", world.folder / "interop"
        self.home = self.drive / "Users/Zoë Day"
        self.home.mkdir(parents=True)
        known = f"import os, sys\nDRIVE, VARIABLES = {str(self.drive)!r}, {VARIABLES | variables!r}"
        for name, code in (("wslpath", _WSLPATH), ("cmd.exe", _CMD), ("wsl.exe", _WSL)):
            write(self.programs / name, f"#!{PYTHON} -IS\n{known}\n{code}").chmod(0o755)
        world.env |= {"WSL_DISTRO_NAME": "Ubuntu", "PATH": f"{self.programs}:{world.env['PATH']}"}

    def launch(self, written, **inherited):
        """As a client on Windows would."""
        assert written["command"] == "wsl.exe"
        env = inherited | written.get("env", {})
        return launch(self.world, written | {"command": str(self.programs / "wsl.exe"), "env": env})
