"""Copying bytes both ways, a chunk at a time, so that memory stays flat."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import ByteStream

from holdgate.sandbox.egress.broker import Scrubber

CHUNK = 1 << 18

_HALF_OPEN_SECONDS = 60


async def receive(stream: ByteStream) -> bytes:
    """Empty at the end of the stream."""
    try:
        return await stream.receive(CHUNK)
    except anyio.EndOfStream:
        return b""


async def race(*work: Coroutine[Any, Any, Any]) -> list[Any]:
    """Run until one is done, and cancel the rest. Gives each one's result, or None."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return [None if task.cancelled() else task.result() for task in tasks]


async def splice(inside: ByteStream, outside: ByteStream, outward: bytes, inward: bytes, scrubber: Scrubber) -> None:
    """`outward` and `inward` have been read already. One side may stop writing and go on reading for a while."""
    directions = [
        asyncio.create_task(_copy(inside, outside, outward, Scrubber(()))),
        asyncio.create_task(_copy(outside, inside, inward, scrubber)),
    ]
    try:
        for first in (await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED))[0]:
            first.result()
        await asyncio.wait(directions, timeout=_HALF_OPEN_SECONDS)
    finally:
        for task in directions:
            task.cancel()
        await asyncio.gather(*directions, return_exceptions=True)


async def _copy(source: ByteStream, sink: ByteStream, first: bytes, scrubber: Scrubber) -> None:
    chunk = first or await receive(source)
    while chunk:
        await sink.send(scrubber.feed(chunk))
        chunk = await receive(source)
    await sink.send(scrubber.finish())
    with suppress(OSError):
        await sink.send_eof()  # TLS has no half-close and raises, which ends both directions
