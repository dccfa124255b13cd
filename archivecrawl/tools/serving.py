"""Runs a web application of ours until Ctrl-C: the console, or replay."""

import asyncio
import os
import signal
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from archivecrawl.common.errors import JobError


@asynccontextmanager
async def listening(
    app: web.Application, address: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[tuple[str, int]]:
    """Gives the address and port that are listened on."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address, port, ssl_context=tls).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise JobError(f"Cannot listen on {address}, port {port}: {cause}") from None
        yield runner.addresses[0][:2]
    finally:
        await runner.cleanup()


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """For serving HTTPS. Without `key`, the certificate's file holds that too."""

    def refuse_passphrase() -> str:
        raise JobError(f"{key or certificate}: the key has a passphrase. Give one that has none.")

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
    except OSError as error:
        files = f"{certificate} and {key}" if key else certificate
        cause = "expected a certificate and its own private key, in PEM format"
        raise JobError(
            f"{files}: {cause if isinstance(error, ssl.SSLError) else error.strerror}."
        ) from None
    return context


async def until_interrupted() -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    await interrupted.wait()
