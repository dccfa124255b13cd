"""The errors that are meant for the operator."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

#: What the console's API tells programs about an error. Messages may change, and these may not.
ErrorCode = Literal[
    "invalid",
    "bad_json",
    "bad_name",
    "name_taken",
    "bad_seeds",
    "bad_settings",
    "no_such_profile",
    "cannot_start",
    "unsupported",
    "not_found",
    "wrong_state",
    "already_running",
    "not_running",
    "not_crawled",
    "nothing_left",
    "at_limit",
]


class JobError(Exception):
    """A job cannot be used as it is. The message is shown without a traceback."""

    code: ErrorCode = "invalid"

    def __init__(self, message: str = "", *, code: ErrorCode | None = None) -> None:
        super().__init__(message)
        if code:
            self.code = code


class BadSettings(JobError):
    """A job.toml, a profile or a change to them has a mistake."""

    code = "bad_settings"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to end an error message with, or nothing if no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
