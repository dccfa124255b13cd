"""The process that runs Apprise: one JSON request on stdin, and a line for each URL that works.

Apprise and its HTTP libraries log URLs, which are secrets, and a service may hang. Here nobody
reads those logs, and the process can be killed.
"""

import json
import os
import sys
from threading import Thread

from apprise import Apprise, NotifyFormat, OverflowMode


def _serve(number: int, url: str, notice: dict[str, str] | None) -> None:
    """Without a notice, it only checks the URL."""
    if (service := Apprise.instantiate(url)) is None:
        return
    if notice:
        # A chat service refuses a message that is too long for it.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.TRUNCATE
        body, title, kind = notice["body"], notice["title"], notice["kind"]
        if not Apprise(service).notify(body, title, kind, body_format=NotifyFormat.TEXT):
            return
    os.write(sys.stdout.fileno(), b"%d\n" % number)


def _main() -> None:
    request = json.load(sys.stdin)
    Apprise.instantiate("json://localhost")  # loads the plug-ins once, ahead of the threads
    arguments = [(number, url, request["notice"]) for number, url in enumerate(request["urls"])]
    threads = [Thread(target=_serve, args=each) for each in arguments]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    _main()
