"""Seed lists as spreadsheets save them."""

import os
from pathlib import Path

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import load_job
from tests.support.workbooks import ods, xlsx, zipped

A, B = "http://a.test/news/", "https://b.test/þ/"
SEEDS = [A, "https://b.test/%C3%BE/"]
ROWS = [["Name", "URL"], ["Mbl.is", A], ["2026", B]]
CLEAN = f"Name;URL\nMbl.is;{A}\nB;{B}\n"
TWO_COLUMNS = f"Name;URL;Old copy\nA;{A};http://old.test/1\nB;{B};http://old.test/2\n"


@pytest.fixture
def read(runner):
    def read(content, name="list.csv", column=""):
        problems = []
        settings = {"ARCHIVE_SEEDS_COLUMN": column} if column else {}
        job = load_job(runner.job, project=settings, seeds_file=runner.write(name, content))
        return list(job.seeds(problems.append)), [p.partition(name)[2] for p in problems]

    return read


TEXTS = {
    "full URLs win over a name": f"Website;Link\nMbl.is;{A}\nVisir.is;{B}\n",
    "over the surest name": f"URL;Where\nMbl.is;{A}\nVisir.is;{B}\n",
    "a hash sign": f"Name;URL\n#tag archive;{A}\n# a note\nB;{B}\n",
    "a hash sign, no header": f"#tag archive;{A}\nMbl.is;{B}\n",
    "numbered": f"#;Name;URL\n1;Mbl.is;{A}\n#2;B;{B}\n",
    "commented out": f"URL;Name\n{A};A\n#http://c.test/;C\n{B};B\n",
    "a title": f"Seeds;;\n{CLEAN}",
    "titles": f"Seeds\nLinks, by topic\nMade by;Library\n;\n\n{CLEAN}",
    "a title, no header": f"Seeds\nMbl.is;{A}\nB;{B}\n",
    "a title over one column": f"Seeds\n\nURL\n{A}\n{B}\n",
    "sep": f"sep=;\n{CLEAN}",
    "an odd sep": '"sep=~"\n' + CLEAN.replace(";", "~"),
    "another language": f"Heiti,Vistfang\nMbl.is,{A}\nB,{B}\n",
    "commas in titles": f"Name, short, or long;URL\nA, a, a;{A}\nB;{B}\n",
    "a header of two lines": f'"Name\n(short)";"URL"\nMbl.is;{A}\nB;{B}\n',
    "a URL among notes": f"URL;Note\n{A};http://c.test/\n{B};daily\n#;weekly\n",
    "empty margins": f";;\n;Name;url \n;A;{A}\n;;\n;B;{B}",
    "unicode text": CLEAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "old Mac": CLEAN.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", ["list.csv", "list.txt"])
@pytest.mark.parametrize("kind", TEXTS)
def test_text_gives_the_clean_files_seeds(read, kind, name):
    assert read(TEXTS[kind], name) == (SEEDS, [])


@pytest.mark.parametrize("above", ["", "# One URL a line, or a link\n", "# Name,URL\n", "URL\n"])
def test_a_comma_in_a_url_makes_no_table_of_a_list(read, above):
    urls = ["http://a.test/7,114.html", "http://b.test/8,2"]
    assert read(above + "\n".join(urls), "list.txt") == (urls, [])


def test_scope_lines_may_stand_among_a_tables_rows(read):
    seeds, problems = read(f"Name,URL\nA,{A}\n+http://(is,a,\n-c.test/x/\nB,{B}\n")
    lines = [SEEDS[0], "+http://(is,a,", "-http://(test,c,)/x/", SEEDS[1]]
    assert (seeds, problems) == (lines, [])


WORKBOOKS = {
    "a.xlsx": xlsx({"Seeds": ROWS}),
    "a.ods": ods({"Seeds": ROWS}),
    "a.xls": Path(__file__).with_name("seeds.xls").read_bytes(),
    "misnamed.csv": xlsx({"One": [[A], [B]]}),
    "text.xls": CLEAN,
    "sheets.xlsx": xlsx(
        {"Notes": [["Read me"]], "Old": ROWS[:2], "Empty": [], "Seeds": [["Seeds"], [], *ROWS]},
        hidden=["Old"],
    ),
}


@pytest.mark.parametrize("name", WORKBOOKS)
def test_a_workbook_gives_the_clean_files_seeds(read, name):
    assert read(WORKBOOKS[name], name) == (SEEDS, [])


@pytest.mark.parametrize("name", ["list.csv", "list.txt"])
def test_a_name_never_stands_in_for_a_missing_url(read, name):
    seeds, problems = read(f"Mbl.is;{A}\nVisir.is;\nB;{B}\n", name)
    assert (seeds, problems) == (SEEDS, [", line 2: 'Visir.is;' has no URL in column B"])


def test_an_address_above_the_header_is_named(read):
    seeds, problems = read(f"From;http://c.test/\n{CLEAN}")
    assert (seeds, problems) == (SEEDS, [", line 1: 'From;http://c.test/' is above the header"])


def test_a_bad_cell_of_a_workbook_is_named_by_its_sheet_and_row(read):
    _, problems = read(xlsx({"News": {"C3": "URL", "C4": A, "C9": "soon"}}), "a.xlsx")
    assert problems == [""", sheet "News", row 9: 'soon' is not an http, https or ftp URL"""]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (TWO_COLUMNS, r'column B \("URL"\).*column C \("Old copy"\).*--seeds-column B'),
        (TWO_COLUMNS.partition("\n")[2], "column B.*column C"),
        (f"URL;Facebook\na.test;{A}\nb.test;{A}\n{B};{A}\n", "URL.*Facebook"),
        (f"Website;Copy\na.test;\nb.test;\nc.test;{A}\n", "Website.*Copy"),
        ("Website;Link\nMbl.is;a.test/news/\n", "Website.*Link"),
        ("Heiti;Vistfang\nMbl.is;a.test/news/\n", "Heiti.*Vistfang"),
        ("Name;URL\nMbl.is;\nVisir.is;\n", "Name.*URL"),
        (xlsx({"Wanted": ROWS, "Refused": [["c.test"]]}), 'sheet "Wanted".*sheet "Refused"'),
    ],
    ids=["two", "no header", "mixed", "sparse", "bare", "bare and unnamed", "left empty", "sheets"],
)
def test_two_columns_of_urls_are_asked_about(read, content, named):
    with pytest.raises(JobError, match=f"(?s)list.csv.*{named}"):
        read(content)


def test_a_column_is_chosen_by_its_letter_number_title_or_sheet(read):
    for column in ("b", "2", " url "):
        assert read(TWO_COLUMNS, column=column) == (SEEDS, [])
    assert len(read(TWO_COLUMNS, column="URL, old copy")[0]) == 4
    book = xlsx({"Refused": [["c.test"]], "Wanted": ROWS})
    for column in ("wanted", "Wanted!B", "URL"):
        assert read(book, column=column) == (SEEDS, [])
    with pytest.raises(JobError, match=r"(?s)no column 'Link'.*Old copy"):
        read(TWO_COLUMNS, column="Link")


@pytest.mark.parametrize("content", ["", "\n# a note\n", "Name;URL\n;\n", xlsx({"A": ROWS[:1]})])
def test_a_file_without_seeds_is_said_to_have_none(read, content):
    assert read(content) == ([], [" has no seeds"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: CLEAN.encode("cp1252"), 'line 3: this is not UTF-8.*"CSV UTF-8"'),
        (lambda: WORKBOOKS["a.xlsx"][:200], "not a workbook that can be read"),
        (lambda: zipped({"word/document.xml": ""}), "not a workbook that can be read"),
        (lambda: WORKBOOKS["a.xls"] + bytes(10_000_000), "larger than 10 MB"),
        (lambda: zipped({"xl/a.xml": bytes(100_000_001)}), "100 MB unpacked"),
        (lambda: xlsx({"A": {"A1": A, "XFD1048576": "far"}}), "million cells"),
        (lambda: xlsx({"A": {"A1": A, "F1000000": "far"}}), "million cells"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, make, cause):
    with pytest.raises(JobError, match=f"list.csv.*{cause}"):
        read(make())


def test_a_crawl_refuses_a_pipe_since_it_reads_its_seeds_twice(runner):
    os.mkfifo(pipe := runner.path / "pipe")
    with pytest.raises(JobError, match="pipe: a crawl cannot read its seeds from a pipe"):
        load_job(runner.job, seeds_file=pipe)
