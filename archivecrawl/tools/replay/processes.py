"""Starts a pywb process for each job that is being replayed, and ends it."""

import asyncio
import json
import os
import secrets
from asyncio.subprocess import PIPE, STDOUT, Process
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.archive.takedowns import refuse_during_erase, takedowns_of
from archivecrawl.job.archive.uploads import require_local
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.launcher import TOKEN_VARIABLE
from archivecrawl.tools.replay.installed import HOW_TO_INSTALL, find_python

#: Each process takes about 70 MB. The one that was used longest ago makes room.
_MAX_PROCESSES = 4
_START_SECONDS = 120
_END_SECONDS = 5


class _Pywb(NamedTuple):
    process: Process
    url: str
    #: The pattern for the index keys that it does not serve.
    withheld: str


class PywbProcesses:
    """The running pywbs. Each has only one job's files, so no job can read another's."""

    def __init__(self) -> None:
        self._running: dict[JobFolder, _Pywb] = {}
        self._starting = asyncio.Lock()

    async def url_for(self, folder: JobFolder) -> str:
        """The secret address of the job's pywb, which is started if need be. Raises JobError."""
        # pywb would show another capture in place of one that is only in storage.
        require_local(folder)
        async with self._starting:
            refuse_during_erase(folder, only_reading=True)
            withheld = takedowns_of(folder).withheld.pattern
            pywb = self._running.pop(folder, None)
            if pywb and pywb.withheld != withheld:
                await _end(pywb.process)
            if pywb is None or pywb.process.returncode is not None:
                pywb = await _start(folder, withheld)
            self._running[folder] = pywb
            if len(self._running) > _MAX_PROCESSES:
                await _end(self._running.pop(next(iter(self._running))).process)
            return pywb.url

    async def close(self) -> None:
        await asyncio.gather(*(_end(pywb.process) for pywb in self._running.values()))
        self._running.clear()


def require_indexes(folder: JobFolder) -> None:
    if any(folder.indexes.glob("*.cdxj")):
        return
    if any(folder.warcs.glob(f"*{OPEN}")):
        raise JobError(
            f"{folder.name} has no finished WARC to replay yet. Wait for the crawl, stop it, or "
            "after a crash run `archivecrawl recover`."
        )
    if any(folder.warcs.glob("*.warc.gz")):
        raise JobError(f"{folder.name} has no indexes. `archivecrawl recover` writes them again.")
    raise JobError(f"{folder.name} has nothing to replay. Crawl it first.")


async def _start(folder: JobFolder, withheld: str) -> _Pywb:
    require_indexes(folder)
    python, secret = find_python(), secrets.token_hex(16)
    # pywb asks its own second port through `requests`, which would use a proxy.
    unwanted = (TOKEN_VARIABLE, "PYWB_", "PYTHON")
    environment = {name: v for name, v in os.environ.items() if not name.startswith(unwanted)}
    environment |= {"no_proxy": "*"}
    given = {name: str(getattr(folder, name).absolute()) for name in ("indexes", "warcs")}
    process = await asyncio.create_subprocess_exec(
        *(python, Path(__file__).with_name("pywb_main.py")),
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        env=environment,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    given |= {"secret": secret, "withheld": withheld}
    process.stdin.write(json.dumps(given).encode() + b"\n")
    said = b"it gave no reason"
    with suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            async for line in process.stdout:
                if line.startswith(b"port "):
                    return _Pywb(process, f"http://127.0.0.1:{int(line[5:])}/{secret}", withheld)
                said = line.strip() or said
    await _end(process)
    cause = said.decode(errors="replace")
    raise JobError(f"pywb does not start with {python} ({cause:.300}). {HOW_TO_INSTALL}")


async def _end(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    try:
        await asyncio.wait_for(process.wait(), _END_SECONDS)
    except TimeoutError:
        process.kill()
        await process.wait()
