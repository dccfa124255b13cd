import asyncio

from archivecrawl.extract.batches import Batches

FOR_EVER = 3600


def test_a_batch_sets_off_with_an_impatient_member_or_else_by_itself():
    async def gather():
        first, cancelled = batches.join("a", 1, FOR_EVER), batches.join("b", 1, FOR_EVER)
        cancelled.cancel()
        assert not first.done()
        assert batches.join("c", 1, 0).done()
        assert first.done()

        alone = batches.join("d", 1, 0.01)
        assert not alone.done()
        await asyncio.wait_for(alone, 30)

    worked = []
    batches = Batches(worked.append)
    asyncio.run(gather())
    assert worked == [["a", "b", "c"], ["d"]]


def test_a_batch_sets_off_before_it_takes_much_memory():
    async def gather():
        for number in range(7):
            batches.join(number, 400_000, FOR_EVER)

    worked = []
    batches = Batches(worked.append)
    asyncio.run(gather())
    assert worked == [[0, 1, 2], [3, 4, 5]]
