import multiprocessing

from archivecrawl.frontier.stores.sqlite import SqliteStore


def make_stores(directory, together):
    for number in range(60):
        together.wait(30)
        try:
            SqliteStore(directory / f"{number}.db", "worker")
        except Exception:
            together.abort()
            raise


def test_workers_can_make_their_store_at_the_same_instant(tmp_path):
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(2)
    workers = [context.Process(target=make_stores, args=(tmp_path, together)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]
