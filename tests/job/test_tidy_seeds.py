"""The quick reading of a plain seed agrees with the thorough one."""

import random

from archivecrawl.job.seeds.line import bare, seed_line, tidy_seed

PARTS = (
    ("", "", "http://", "https://", "HTTP://", "ftp://", "-", "+", "//"),
    ("a", "www.heron", "Heron", "xn--a", "a.xn--a", "a--b", "-a", "1.2.3", "a_b", "þ", "a."),
    (".is", ".test", ".4", ".0x", ".is.", ""),
    ("", "", ":80", ":443", ":0443", ":8080", ":18471", ":59999", ":65536", ":"),
    ("", "/", "/a/", "/A/b.html", "/a/../b", "/./", "/a.", "//", "/~a_-", "/é", "/?q", "/a#b"),
    ("", "\n", "\r\n", " host\n"),
)


def test_both_readings_agree():
    choose = random.Random(1).choice
    lines = ["".join(map(choose, PARTS)) for _ in range(50_000)]
    quick = {line: seed for line in lines if (seed := tidy_seed(line))}
    assert len(quick) > 300
    for line, seed in quick.items():
        assert seed_line(bare(line)) == [seed], line
