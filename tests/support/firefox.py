"""The system's Firefox, driven over Marionette, its own remote protocol. Playwright drives only its own builds."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from support.wire import eventually


@contextmanager
def launched_firefox(home):
    """It looks up no name, and sends all but loopback to a proxy's port that takes no connection."""
    home.mkdir()
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
        for scheme in ("http", "ssl"):
            proxy |= {scheme: "127.0.0.1", f"{scheme}_port": dead_end.getsockname()[1]}
        settings = {f"network.proxy.{key}": value for key, value in proxy.items()}
        settings |= {"network.dns.disabled": True, "network.trr.mode": 5, "marionette.port": 0}
        settings |= {"fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}  # fewer processes
        lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in settings.items())
        (home / "user.js").write_text("".join(lines))
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", home]
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                port = eventually(lambda: (file := home / "MarionetteActivePort").exists() and file.read_text())
                with socket.create_connection(("127.0.0.1", int(port))) as connection:
                    yield Firefox(connection)
            finally:
                process.kill()


class Firefox:
    """Elements are found by XPath. Clicks and keys are real input events."""

    def __init__(self, connection):
        self._connection, self._incoming = connection, connection.makefile("rb")
        self._receive()  # its greeting
        self.send("NewSession")

    def send(self, command, **parameters):
        body = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._connection.sendall(b"%d:%s" % (len(body), body))
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def run(self, script):
        return self.send("ExecuteScript", script=script, args=[])["value"]

    def wait_for(self, xpath):
        found = eventually(lambda: self.send("FindElements", using="xpath", value=xpath))
        return next(iter(found[0].values()))

    def click(self, xpath):
        self.send("ElementClick", id=self.wait_for(xpath))

    def type(self, text):
        """Into whatever has the focus."""
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": keys}])

    def _receive(self):
        length = b"".join(iter(lambda: self._incoming.read(1) or b":", b":"))
        return json.loads(self._incoming.read(int(length)))
