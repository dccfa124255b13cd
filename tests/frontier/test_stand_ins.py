"""What a page that is not the site means for its host's pace, and for revisiting."""

import pytest

from archivecrawl.frontier.politeness.delays import pause_after_refusal
from archivecrawl.frontier.revisit import RevisitOrder
from tests.extract.reading import received


@pytest.mark.parametrize(
    ("kind", "slows"), [("check", True), ("maintenance", True), ("soft404", False), ("", False)]
)
def test_each_refusal_in_a_row_slows_the_host_more(kind, slows):
    capture = received()
    capture.stand_in = kind
    pauses = [pause_after_refusal(capture, share) for share in (0.25, 0.5, 1, 3)]
    assert pauses == ([1.75, 3, 5.5, 5.5] if slows else [0] * 4)


def test_a_stand_in_is_no_new_version():
    history = None
    for body, kind in (("article", ""), ("nonce 1", "check"), ("article", "")):
        capture = received(body, history=history)
        capture.stand_in = kind
        assert RevisitOrder(capture.config).revisit(capture)
        history = capture.entry.history
    assert (history["visits"], history["versions"]) == (2, 1)
