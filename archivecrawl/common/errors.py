"""The errors that are meant for the operator."""

from collections.abc import Iterable
from difflib import get_close_matches


class JobError(Exception):
    """A job cannot be used as it is. The message is shown without a traceback."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to end an error message with, or nothing if no choice is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
