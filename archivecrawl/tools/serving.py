"""Runs a web application of ours until Ctrl-C: the console, or replay."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from archivecrawl.common.errors import JobError


@asynccontextmanager
async def listening(
    app: web.Application, address: str, port: int
) -> AsyncIterator[tuple[str, int]]:
    """Gives the address and port that are listened on."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise JobError(f"Cannot listen on {address}, port {port}: {cause}") from None
        yield runner.addresses[0][:2]
    finally:
        await runner.cleanup()


async def until_interrupted() -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    await interrupted.wait()
