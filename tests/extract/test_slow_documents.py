"""A document that takes long to read holds up neither the event loop nor smaller documents."""

import asyncio
import threading
import time

import pytest

from archivecrawl.extract.chain import ExtractorChain
from tests.extract.reading import read, received, short


@pytest.mark.parametrize("end", ["", "(", "<"])
def test_a_string_full_of_unfinished_attributes_is_read_once(end):
    # In quadratic time, each would take minutes.
    text = f"""["it's a.b{"&href=a" * 130_000}{end}", "<p style='src=x:url(/a.png)'>"]"""
    assert short(read(text, "application/json")) == ["X:/a.png"]


@pytest.mark.parametrize("size", [100_000, 990_000])
def test_a_small_page_is_read_while_a_larger_one_of_its_batch_is_still_being_read(size):
    small_is_done, waits = threading.Event(), []

    class Slow:
        def extract(self, document):
            if document.capture is large:
                waits.append(small_is_done.wait(5))

    async def read_both():
        chain = ExtractorChain([Slow()])
        reading = asyncio.create_task(chain.extract(large, is_last=False))
        await chain.extract(small, is_last=False)
        small_is_done.set()
        await reading

    large, small = received("a" * size), received("<p>")
    asyncio.run(read_both())
    assert waits == [True]


@pytest.mark.parametrize("one_by_one", [False, True])
def test_the_loop_turns_while_many_slow_pages_are_read(one_by_one):
    turns, seen = [0], []

    class Slow:
        def extract(self, document):
            time.sleep(0.02)
            seen.append(turns[0])

    async def read_all():
        chain = ExtractorChain([Slow()])
        pages = [received("a" * 20_000) for _ in range(20)]
        reading = asyncio.gather(*(chain.extract(page, is_last=one_by_one) for page in pages))
        while not reading.done():
            await asyncio.sleep(0.001)
            turns[0] += 1

    asyncio.run(read_all())
    assert len(seen) == 20
    assert len(set(seen)) > 1
