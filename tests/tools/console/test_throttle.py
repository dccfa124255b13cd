"""Guesses at the console's token are slowed down."""

import asyncio
import http.client
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from archivecrawl.tools.console.security import Throttle
from tests.tools.console.support import Console

FORM = {"Content_Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize("token", ["", "short"], ids=["the console's token", "a short token"])
def test_a_flood_of_guesses_is_held_up_and_the_operator_is_not(runner, token):
    runner.env["ARCHIVECRAWL_TOKEN"] = token
    console = Console(runner)
    bearer = {"Authorization": f"Bearer {console.token}"}
    signed_in = console.send("POST", "/sign-in", f"token={console.token}", **FORM)
    cookie = signed_in.headers["Set-Cookie"].partition(";")[0]

    def guess(n):
        # With a long token the guesses may even come from the operator's address, as in a tunnel.
        address = f"127.0.1.{n + 1}" if token else "127.0.0.1"
        connection = http.client.HTTPConnection(
            "127.0.0.1", console.port, source_address=(address, 0)
        )
        try:
            if n % 2:
                connection.request("GET", "/api/jobs", None, {"Authorization": f"Bearer {n}"})
            else:
                headers = {"Content-Type": FORM["Content_Type"]}
                connection.request("POST", "/sign-in", f"token={n}", headers)
            answer = connection.getresponse()
            return n % 2, answer.status, answer.headers["Retry-After"]
        finally:
            connection.close()

    with ThreadPoolExecutor(100) as pool:
        guesses, refused = [pool.submit(guess, n) for n in range(100)], set()
        for done in as_completed(guesses):
            place, status, retry_after = done.result()
            if status == 429 and retry_after:
                refused.add(place)
            if len(refused) == 2:
                break
        assert refused == {0, 1}
        assert console.send("GET", "/", Cookie=cookie).status == 200
        assert console.send("GET", "/api/jobs", **bearer).status == 200
        assert not all(each.done() for each in guesses)

        # Neither a query nor a cookie takes the token, so no guess can be tried there.
        in_cookie = f"{cookie.partition('=')[0]}={console.token}"
        path = f"/api/jobs?token={console.token}"
        assert console.send("GET", path, Cookie=in_cookie).status == 401
        console.process.kill()


def test_the_right_token_waits_its_turn_so_that_a_quick_answer_tells_nothing(monkeypatch):
    now, sleep = [0.0], asyncio.sleep

    async def pass_time(seconds):
        end = now[0] + seconds
        await sleep(0)
        now[0] = end

    monkeypatch.setattr(asyncio, "sleep", pass_time)
    throttle = Throttle(lambda: now[0])

    async def answered_at(is_right):
        assert await throttle.attempt("192.0.2.1", is_right) == is_right
        return now[0]

    async def guess():
        for _ in range(100):
            await answered_at(False)
        return await asyncio.gather(*map(answered_at, [False, False, True]))

    assert asyncio.run(guess()) == [91, 92, 93]
