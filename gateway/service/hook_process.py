"""Answering a hook's event in a child of the hook's own process, where no daemon will."""

import asyncio
import gc
import logging
import os

from holdgate.adapters.hooks.clients import HOOK_CLIENTS
from holdgate.config.team import operator
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError
from holdgate.service import startup
from holdgate.service.front.hook import HookRequest, finish, refuse
from holdgate.service.gateway import Gateway
from holdgate.service.hooks import Hook
from holdgate.service.process import policy_file, process_environment
from holdgate.system import processes

_NOTIFYING_SECONDS = 3


def main(task: bytes) -> None:
    policy, parent, encoded = task.split(b"\0", 2)
    request = HookRequest.decode(encoded)
    gc.disable()
    logging.disable()  # clients show a hook's standard error to the model, or take it for the answer
    try:
        config = startup.watch_config(policy_file(os.fsdecode(policy)), process_environment().in_folder(request.folder))
        gateway = Gateway(config, startup.open_database(config.last_valid))
        asyncio.run(_answer(gateway, request, int(parent)))
    except (HoldgateError, SecretError) as error:
        refuse(request, str(error))


async def _answer(gateway: Gateway, request: HookRequest, parent: int) -> None:
    engine, client = gateway.engine, HOOK_CLIENTS[request.client]
    session = gateway.session(operator(), client.name)

    def is_abandoned() -> bool:
        return processes.parent() not in (parent, 0)

    hook = Hook(engine, session, client, request.seconds_to_wait, is_abandoned=is_abandoned)
    answer = await hook.answer(request.event)
    await engine.fingerprinter.close()
    await asyncio.wait([asyncio.ensure_future(engine.notifier.close())], timeout=_NOTIFYING_SECONDS)
    gateway.db.calls.close()
    finish(answer)
