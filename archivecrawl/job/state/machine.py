"""Keeps a job's `state/` to one machine at a time.

The processes that have an SQLite database open share its write-ahead log's index through memory,
so a process on a second machine would read wrong pages and could corrupt the file.
"""

import fcntl
import os
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import safe_name
from archivecrawl.job.state.lock import file_lock, is_locked

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
#: Long enough for a running crawl to write its status three times.
_WATCH_FOR = 1.5


def machine_name() -> str:
    return safe_name(socket.gethostname().partition(".")[0])[:30]


def claim_for_this_machine(state: Path) -> ExitStack:
    """Raises JobError if another machine is using `state`. Closing the result ends the claim.

    Any number of this machine's processes may have a claim, which is a shared lock on a file that
    is named after the machine, and holds its host name.
    """
    own, claim = state / f"machine.{_identity(state)}.lock", ExitStack()
    if (others := _others(own)) and os.access(state, os.W_OK) and not is_locked(own):
        # Some network file systems hide other machines' locks, so watch for a changing status.
        before = _statuses(state)
        time.sleep(_WATCH_FOR)
        if _statuses(state) != before and not is_locked(own):
            raise _in_use(others[0])
    with ExitStack() as stack:
        # A folder that is read-only or full can take no claim, and must still be readable.
        with suppress(OSError):
            stack.enter_context(file_lock(state / "machines.lock"))
        for other in _others(own):
            if is_locked(other):
                raise _in_use(other)
            with suppress(OSError):
                other.unlink()
        with suppress(OSError):
            if not own.exists():
                own.write_text(machine_name())
        with suppress(OSError):
            fcntl.flock(claim.enter_context(own.open("rb")), fcntl.LOCK_SH)
    return claim


def _identity(state: Path) -> str:
    """The kernel and its mount of `state`, which decide whether processes share a file's memory.

    A host name does not: containers on one machine have many, and cloned machines have one.
    """
    kernel = _BOOT_ID.read_text()[:8] if _BOOT_ID.exists() else machine_name()
    return f"{kernel}.{state.stat().st_dev}"


def _others(own: Path) -> list[Path]:
    return [path for path in own.parent.glob("machine.*.lock") if path != own]


def _statuses(state: Path) -> dict[Path, bytes]:
    statuses = {}
    for path in state.glob("workers/*/status.json"):
        with suppress(OSError):
            statuses[path] = path.read_bytes()
    return statuses


def _in_use(claim: Path) -> JobError:
    name = claim.read_text(errors="replace") or "unnamed"
    return JobError(
        f"{claim.parent.parent} is in use on another machine, {name}, and "
        "SQLite cannot share its state over a network. Run this there, or wait for it to end. To "
        "crawl together, give each machine a job folder of its own."
    )
