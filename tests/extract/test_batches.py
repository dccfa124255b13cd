import asyncio

from archivecrawl.extract.chain import Batches

FOR_EVER = 3600


def test_a_batch_sets_off_when_any_members_patience_ends():
    async def gather():
        first, cancelled = batches.join("a", 1, FOR_EVER), batches.join("b", 1, FOR_EVER)
        cancelled.cancel()
        assert not first.done()
        assert batches.join("c", 1, 0).done()
        assert first.done()

        later = [batches.join("d", 1, FOR_EVER), batches.join("e", 1, 0.01)]
        later.append(batches.join("f", 1, FOR_EVER))
        assert not any(member.done() for member in later)
        await asyncio.wait_for(asyncio.gather(*later), 30)

    worked = []
    batches = Batches(worked.append)
    asyncio.run(gather())
    assert worked == [["a", "b", "c"], ["d", "e", "f"]]


def test_a_batch_sets_off_before_it_takes_much_memory():
    async def gather():
        for number in range(7):
            batches.join(number, 400_000, FOR_EVER)

    worked = []
    batches = Batches(worked.append)
    asyncio.run(gather())
    assert worked == [[0, 1, 2], [3, 4, 5]]
