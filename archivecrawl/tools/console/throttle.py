"""Slows down guesses at the console's token."""

import asyncio
import time
from collections.abc import Callable

from aiohttp import web

#: Wrong tokens that are answered at once. After those there is one answer a second.
_FREE = 10
_LONGEST_WAIT = 30
_MAX_KNOWN = 1000


class Throttle:
    """Gives each attempt a turn.

    Addresses that have never given the right token share their turns, so that using many addresses
    gains nothing. Each of the others has turns of its own, which no stranger can use up.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        #: When the wrong tokens so far will have been paid for, by address. "" is all strangers.
        self._paid_at = {"": 0.0}

    async def attempt(self, address: str, is_right: bool) -> bool:
        """Returns `is_right` when its turn has come, or raises 429 if that is too far off.

        The right token waits too. If not, a guesser would take any delay for a no, and hang up.
        """
        lane, now = address if address in self._paid_at else "", self._clock()
        paid_at = max(self._paid_at[lane], now) + 1
        wait = paid_at - _FREE - now
        if wait > _LONGEST_WAIT:
            raise web.HTTPTooManyRequests(
                text="Too many wrong tokens have been tried. Try again in half a minute.",
                headers={"Retry-After": str(_LONGEST_WAIT)},
            )
        if not is_right:
            self._paid_at[lane] = paid_at
        if wait > 0:
            await asyncio.sleep(wait)
        if is_right and len(self._paid_at) <= _MAX_KNOWN:
            self._paid_at.setdefault(address, 0.0)
        return is_right
