import pytest

from archivecrawl.common.recent import RecentSet


@pytest.mark.parametrize(("length", "fewest", "most"), [(10, 100, 200), (1000, 10, 20)])
def test_it_keeps_the_latest_and_fewer_of_them_if_they_are_long(length, fewest, most):
    recent, texts = RecentSet(100), [f"{n:0{length}}" for n in range(1234)]
    assert all(map(recent.add, texts))
    assert not recent.unknown(texts[-fewest:])
    assert recent.unknown(texts) >= {*texts[:-most]}
