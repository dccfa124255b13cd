"""Checks `notify.urls`, and sends a notice to them. No message here shows more than a scheme."""

import json
import re
import socket
import subprocess
import sys
from typing import Literal, NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.processes import child_environment
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import expand_url, unset_variables
from archivecrawl.postprocess.alerts import printable

_SEND_SECONDS = 20
_CHECK_SECONDS = 120
_MAX_BODY = 20_000
#: Chat services read `<…>`, `@name` and `[…](…)` as mentions and links, even in plain text.
_BRACKETS = str.maketrans("<>", "‹›")
_MARKUP = re.compile(r"(?<!\w)@|\](?=\()")

Kind = Literal["info", "success", "warning", "failure"]


class Notice(NamedTuple):
    """One message, in plain text."""

    title: str
    body: str
    #: Apprise's type of notification, which chat services show as a colour.
    kind: Kind


def origin(folder: JobFolder, run: str = "") -> str:
    """The first line of every notice."""
    return f"archivecrawl on {socket.gethostname()}: job {folder.name}{run and f', run {run}'}"


def check_urls(job: Job) -> None:
    """Raises JobError for a URL that Apprise cannot use. It contacts no service."""
    urls = job.config.notify.urls
    if unset := unset_variables(" ".join(urls)):
        raise JobError(f"notify.urls: the environment variable {unset[0]} is not set.")
    if urls and (bad := _failing(urls, None, _CHECK_SECONDS)):
        raise JobError(
            f"notify.urls: Apprise cannot use {bad}. `apprise --dry-run -vv -b test URL` says why."
        )


def send(job: Job, notice: Notice) -> str:
    """Blocks for a limited time. Returns a warning if any URL failed, and otherwise nothing."""
    title, body = _as_text(notice.title), _as_text(notice.body[:_MAX_BODY])
    bad = _failing(job.config.notify.urls, Notice(title, body, notice.kind), _SEND_SECONDS)
    return bad and f"A notice could not be sent to {bad} of notify.urls."


def _as_text(text: str) -> str:
    lines = "\n".join(map(printable, text.split("\n")))
    return _MARKUP.sub("\\g<0>\u200b", lines.translate(_BRACKETS))


def _failing(urls: tuple[str, ...], notice: Notice | None, seconds: float) -> str:
    """Names the URLs that did not work by their numbers and schemes."""
    expanded = ["" if unset_variables(url) else expand_url(url).strip() for url in urls]
    try:
        output = subprocess.run(
            [sys.executable, "-P", "-m", "archivecrawl.postprocess.notices.apprise_main"],
            input=json.dumps({"urls": expanded, "notice": notice and notice._asdict()}).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the crawl
            timeout=seconds,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired as error:
        output = error.stdout or b""
    except OSError:
        output = b""
    working = output.split()
    return ", ".join(_name(n, url) for n, url in enumerate(expanded) if b"%d" % n not in working)


def _name(number: int, url: str) -> str:
    scheme = re.match(r"\w{1,20}://", url)
    return f"URL {number + 1} ({scheme[0] if scheme else 'no scheme'})"
