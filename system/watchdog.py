"""Work that has to end in an answer, even if it hangs or crashes. `holdgate hook` imports this, so it is light."""

import _signal  # type: ignore[import-not-found]
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

if sys.platform == "win32":
    import subprocess
    import threading

    from holdgate.system.processes import start_in_job

    def after(seconds: float, action: "Callable[[], None]") -> None:
        (timer := threading.Timer(seconds, action)).daemon = True
        timer.start()

    class Child:
        """It is in a job, which ends it when this process ends."""

        def run(self, module: str, data: bytes) -> int:
            code = f"import sys, {module} as work; work.main(sys.stdin.buffer.read())"
            child, _ = start_in_job([sys.executable, "-P", "-c", code], os.environ, None, (subprocess.PIPE, 1, 2))
            child.communicate(data)
            return child.returncode

        def kill(self) -> None:
            pass

else:

    def after(seconds: float, action: "Callable[[], None]") -> None:
        """Interrupts whatever this process is waiting for."""
        _signal.signal(_signal.SIGALRM, lambda *_: action())
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.setitimer(_signal.ITIMER_REAL, max(seconds, 0.001))

    class Child:
        _pid = 0

        def run(self, module: str, data: bytes) -> int:
            """Call the module's `main(data)` in a process that shares this one's output. Gives its exit status."""
            _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
            self._pid = os.fork()
            if not self._pid:
                __import__(module, fromlist=["main"]).main(data)
                os._exit(0)
            status, self._pid = os.waitpid(self._pid, 0)[1], 0
            return os.waitstatus_to_exitcode(status)

        def kill(self) -> None:
            if self._pid:
                os.kill(self._pid, _signal.SIGKILL)
