import asyncio

from archivecrawl.spiders.batches import Batches


def test_a_batch_sets_off_with_its_last_member_or_else_by_itself():
    async def gather():
        batches = Batches()
        first, cancelled = batches.join(is_last=False), batches.join(is_last=False)
        cancelled.cancel()
        assert not first.done()
        assert batches.join(is_last=True).done()
        assert first.done()

        alone = batches.join(is_last=False)
        assert not alone.done()
        await asyncio.wait_for(alone, 30)

    asyncio.run(gather())
