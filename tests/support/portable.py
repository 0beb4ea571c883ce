"""A file server made from the puppet, and the ways in which each system starts a server and keeps a secret."""

import subprocess
from contextlib import contextmanager, suppress

import pytest

from holdgate.admin.onboarding.backups import KEY
from holdgate.credentials.errors import SecretError
from holdgate.credentials.keychain import Keychain
from holdgate.credentials.stored import Stored
from holdgate.system import IS_MACOS, IS_WINDOWS

from support.wire import PATIENCE
from support.world import PROFILE, PYTHON, SUPPORT

CODE = {
    "look": "result = text(open(arguments['path'], encoding='utf-8').read())",
    "save": "Path(arguments['path']).write_bytes(arguments['body'].encode())",
    "echo": "result = text(dict(os.environ) | {'argv': sys.argv[2:]})",
}
FILE_PROFILE = {
    "tools": {
        "look": PROFILE["tools"]["look"],
        "save": {key: value for key, value in PROFILE["tools"]["save"].items() if key != "read_back"},
        "echo": {"effect": "read"},
    }
}


def usual_command(world):
    """On Windows, `cmd /c` and a batch file that passes its arguments on, which is what `cmd /c npx` is."""
    if not IS_WINDOWS:
        return [PYTHON, str(SUPPORT / "puppet.py"), str(world.stage)]
    (folder := world.folder / "Program Files").mkdir()
    (folder / "notes.cmd").write_text(f'@ECHO OFF\n"{PYTHON}" "{SUPPORT / "puppet.py"}" %*\n')
    (folder / "notes").write_text("#!/bin/sh\n")  # npm puts one of these beside it
    return ["cmd", "/c", str(folder / "notes"), str(world.stage)]


@contextmanager
def keyring(world):
    """The Credential Manager, or a Keychain in the world's home. Linux has the vault here, and a keyring in `real/`."""
    if IS_MACOS:
        file = world.home / "Library/Keychains/login.keychain-db"
        for folder in (file.parent, world.home / "Library/Preferences"):
            folder.mkdir(parents=True)
        for step in (["create-keychain", "-p", "decoy"], ["default-keychain", "-s"], ["list-keychains", "-s"]):
            subprocess.run(["security", *step, file], env=world.env, check=True)
    if IS_WINDOWS:  # which has one Credential Manager for each account, and this would replace its key for backups
        with suppress(SecretError):
            Keychain(PATIENCE).get(KEY)
            pytest.fail("Run this test under an account that does not use Holdgate.")
    try:
        yield "keyring" if IS_MACOS or IS_WINDOWS else "vault"
    finally:
        for name in Stored(world.state, str, PATIENCE).places() if IS_WINDOWS else ():
            with suppress(SecretError):
                Keychain(PATIENCE).delete(name)
