"""Starting processes from several threads."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

from holdgate.sandbox.process import Process
from holdgate.system.commands import basic_variables


def test_installs_that_run_at_once_leave_the_loop_a_thread_to_resolve_their_hosts():
    sleeping = [sys.executable, "-c", "import time; time.sleep(60)"]

    async def resolve_meanwhile():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        installing = asyncio.create_task((await Process.start(sleeping, basic_variables([]))).finish(60))
        await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(asyncio.to_thread(str, "resolved"), 5)
        finally:
            installing.cancel()
            await asyncio.wait([installing])

    assert asyncio.run(resolve_meanwhile()) == "resolved"
