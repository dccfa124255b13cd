from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.parser import MAX_HEAD, HeadTooLong, ResponseParser
from tests.support.anomalies import CHUNKED, ODDITIES, OK


def parse(pieces, **options):
    parser = ResponseParser(**options)
    for piece in pieces:
        parser.feed(piece)
    parser.feed_end()
    return parser


def answer(pieces, **options):
    parser = parse(pieces, **options)
    if parser.head is None:
        return None
    got = parser.exchange()
    parts = got.interim, got.head, got.body.read(), got.payload.read()
    return *parts, got.status, got.headers, got.truncated, parser.framing.surplus


def split(data, cuts):
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [data[start:end] for start, end in pairwise(edges)]


@pytest.mark.parametrize("name", ODDITIES)
def test_oddity_is_read_the_same_whole_and_byte_by_byte(name):
    odd = ODDITIES[name]
    wire = odd.interim + odd.sent
    interim, head, body, payload, status, _, truncated, _ = whole = answer([wire])
    assert (interim, head + body, payload) == (odd.interim, odd.sent, odd.payload)
    assert (status, truncated) == (odd.status, odd.truncated)
    assert answer(wire[n : n + 1] for n in range(len(wire))) == whole


FRAGMENTS = [
    *(OK, CHUNKED, b"HTTP/1.1 100 Go\r\n\r\n", b"HTTP/1.0 204\n", b"http", b"/", b" "),
    *(b"\r\n", b"\n", b"\r", b"Content-Length: ", b"Transfer-Encoding: chunked\r\n"),
    *(b"0", b"3", b"a", b"3\r\nabc\r\n", b"0\r\n\r\n", b";x", b"X: y\r\n", b"\xff"),
]
SMALL = [odd.interim + odd.sent for odd in ODDITIES.values() if len(odd.sent) < 500]
wires = st.lists(st.sampled_from(FRAGMENTS + SMALL) | st.binary(max_size=4), max_size=12)


@pytest.mark.slow
@settings(max_examples=1500)
@given(wires.map(b"".join), st.lists(st.integers(0, 2000)), st.sampled_from([0, 0, 5, 30]))
def test_how_the_input_is_split_makes_no_difference(wire, cuts, max_size):
    assert answer(split(wire, cuts), max_size=max_size) == answer([wire], max_size=max_size)


@pytest.mark.slow
@settings(max_examples=500)
@given(wires.map(b"".join), st.lists(st.integers(0, 2000)))
def test_every_byte_is_kept(wire, cuts):
    if got := answer(split(wire, cuts)):
        assert b"".join(got[:3]) == wire


def test_headers_are_unfolded_and_found_in_any_case():
    head = parse([b"HTTP/1.1 200\nX-A: 1\n  2\nwords\n\tmore\nx-a :3\n\n"]).head
    assert head.headers == {b"x-a": [b"1 2", b"3"]}


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_some_responses_have_no_body_whatever_they_declare(method, status):
    parser = ResponseParser(method)
    parser.feed(b"HTTP/1.1 %d X\r\nContent-Length: 50\r\n\r\n" % status)
    assert parser.framing.is_done


def test_a_head_cut_short_is_kept_and_marked():
    got = parse([b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nX-Half"]).exchange()
    assert (got.head[-6:], got.truncated) == (b"X-Half", Truncation.DISCONNECT)


@pytest.mark.parametrize("wire", [b"", b"\r\n", b"HTTP/1.1 100 Continue\r\n\r\n"])
def test_no_final_response_is_no_response(wire):
    assert answer([wire]) is None


@pytest.mark.parametrize(("size", "truncated"), [(10, None), (11, Truncation.LENGTH)])
def test_max_size_cuts_only_what_is_longer(size, truncated):
    got = parse([OK + b"\r\n" + b"x" * size], max_size=10).exchange()
    assert (got.body.size, got.truncated) == (10, truncated)


@pytest.mark.parametrize(
    ("start", "filler"), [(OK, b"X: y\r\n"), (b"", b"\r\n"), (b"", b"HTTP/1.1 102 Wait\r\n\r\n")]
)
def test_endless_heads_are_refused(start, filler):
    with pytest.raises(HeadTooLong):
        parse([start, *[filler * 1000] * (MAX_HEAD // len(filler) // 1000 + 1)])


@pytest.mark.parametrize(
    ("head", "is_done", "is_fit"),
    [
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked", True, True),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 5", True, False),
        (b"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: keep-alive", True, False),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\nContent-Length: 5", False, False),
    ],
)
def test_transfer_codings_by_rfc_9112(head, is_done, is_fit):
    parser = ResponseParser()
    parser.feed(head + b"\r\n\r\n0\r\n\r\n")
    assert (parser.framing.is_done, parser.leaves_connection_fit) == (is_done, is_fit)
