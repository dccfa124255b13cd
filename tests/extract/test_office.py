"""Links in OOXML, OpenDocument and EPUB files."""

import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.extract.reading import assert_finds, read
from tests.support.web import page, response

ROLES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as package:
        for name, content in members.items():
            package.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def relationships(*targets, role="hyperlink"):
    rows = (
        f'<Relationship Type="{ROLES}/{role}" Target="{t}" TargetMode="External"/>' for t in targets
    )
    inner = f'<Relationship Type="{ROLES}/styles" Target="styles.xml"/>'
    return f'<Relationships xmlns="{ROLES}">{inner}{"".join(rows)}</Relationships>'


def ooxml(*targets, more=(), **options):
    members = {"[Content_Types].xml": "<Types/>", "word/_rels/a.xml.rels": relationships(*targets)}
    return zipped(members | dict(more), **options)


def field(*pieces):
    runs = "".join(f"<w:r><w:instrText>{piece}</w:instrText></w:r>" for piece in pieces)
    return f'<w:fldChar w:fldCharType="begin"/>{runs}<w:fldChar w:fldCharType="end"/>'


@pytest.mark.parametrize("mime", ["", "text/html", "application/zip", "application/msword"])
def test_ooxml_relationships_whatever_the_type(mime):
    targets = ["http://site.test/a?b=1&amp;c=2", "beside.pdf", "#top", "mailto:a@site.test"]
    more = {
        "ppt/_rels/b.rels": relationships("http://site.test/p.png", "local.png", role="image"),
        "word/_rels/c.rels": relationships("http://site.test/t.dotx", role="attachedTemplate"),
        "docProps/core.xml": "<cp:core><dc:title>Ársskýrsla</dc:title></cp:core>",
    }
    file = ooxml(*targets, "file:///C:/a.doc", r"\\server\a.doc", r"..\a.doc", more=more)
    assert_finds("L:/a?b=1&c=2 L:beside.pdf E:/p.png", file, mime)
    assert read(file, mime).title == "Ársskýrsla"


def test_ooxml_fields_and_formulas():
    text = (
        field(" HYPER", 'LINK "http://site.', 'test/split" \\o "http://site.test/tip"')
        + field('HYPERLINK \\l "_Toc1"')
        + field('HYPERLINK \\l "part" "http://site.test/after"')
        + field("HYPERLINK http://site.test/bare \\h")
        + field('PAGEREF "http://site.test/other"')
        + '<w:fldSimple w:instr=" HYPERLINK &quot;http://site.test/simple&quot; "/>'
    )
    formulas = (
        '<c><f>IF(A1,HYPERLINK("http://site.test/cell","x"))</f></c>'
        '<c><f>HYPERLINK("http://site.test/id="&amp;A1)</f></c><c><f>HYPERLINK("#B!A1")</f></c>'
    )
    file = ooxml(more={"word/document.xml": text, "xl/worksheets/sheet1.xml": formulas})
    assert_finds("L:/split L:/after L:/bare L:/simple L:/cell", file)


def test_open_document():
    content = """<office:document xmlns:xlink="http://www.w3.org/1999/xlink">
        <text:a xlink:href="http://site.test/a"/><text:a xlink:href="../beside.pdf"/>
        <text:a xlink:href="#part"/><draw:object xlink:href="./Object 1"/>
        <draw:image xlink:href="Pictures/1.png"/><draw:image xlink:href="http://site.test/p.png"/>
        <table:table-cell table:formula="of:=HYPERLINK(&quot;http://site.test/cell&quot;;1)"/>"""
    template = '<meta:template xlink:href="http://site.test/t.ott"/><dc:title>Plan</dc:title>'
    file = zipped({"content.xml": content, "meta.xml": template, "META-INF/manifest.xml": ""})
    assert_finds("L:/a L:beside.pdf E:/p.png L:/cell", file)
    assert read(file).title == "Plan"


def test_epub():
    chapter = """<!DOCTYPE html PUBLIC "" "http://www.w3.org/TR/xhtml11/DTD/xhtml11.dtd">
        <html xmlns="http://www.w3.org/1999/xhtml" epub:prefix="z: http://site.test/vocab/">
        <a href="http://site.test/a">1</a><a href="two.xhtml">2</a><a href="/three.xhtml">3</a>
        <img src="../own.png"/><audio src="http://site.test/a.mp3"/></html>"""
    package = """<package><link rel="dcterms:conformsTo" href="http://site.test/a11y"/>
        <item href="one.xhtml"/><item href="http://site.test/f.woff"/></package>"""
    members = {"META-INF/container.xml": "", "a/one.xhtml": chapter, "a/book.opf": package}
    assert_finds("L:/a E:/a.mp3 E:/f.woff", zipped(members))


def test_one_that_was_compressed_in_transit():
    assert_finds("L:a", gzip.compress(ooxml("a")), headers=["Content-Encoding: gzip"])


def test_other_zips_give_nothing_and_get_no_note():
    plain = zipped({"a.xml.rels": relationships("a")})
    for file in (plain, plain[:-30], zipped(dict.fromkeys(map(str, range(10_001)), ""))):
        assert (read(file).links, read(file).annotations) == ([], [])


def test_the_limits_on_expansion_and_members():
    small = {"max_size": 100_000}
    bomb = read(ooxml("a", more={"a.xml": " " * 100_000}), settings=small)
    assert (len(bomb.links), bomb.annotations) == (1, ["extractTrunc:size"])
    film = read(
        ooxml("a", more={"a.mp4": " " * 200_000}, method=zipfile.ZIP_STORED), settings=small
    )
    assert (len(film.links), film.annotations) == (1, [])
    for names in (map(str, range(10_000)), (f"{n:50000}" for n in range(41))):
        assert read(ooxml("a", more=dict.fromkeys(names, ""))).annotations == ["extractTrunc:size"]


def test_damage_is_noted_and_spares_the_other_members():
    stored = ooxml("a", more={"b.xml": "intact"}, method=zipfile.ZIP_STORED)
    capture = read(stored.replace(b"intact", b"broken"))
    assert (len(capture.links), capture.annotations) == (1, ["office:unreadable"])
    for file in (stored[:-30], ooxml("a", method=zipfile.ZIP_BZIP2)):
        assert (read(file).links, read(file).annotations) == ([], ["office:unreadable"])


@given(st.lists(st.tuples(st.integers(4, 10_000), st.integers(0, 255)), max_size=6))
def test_no_damage_makes_the_extractor_fail(changes):
    file = bytearray(ooxml("a"))
    for place, value in changes:
        file[place % len(file)] = value
    assert set(read(bytes(file)).annotations) <= {"office:unreadable", "extractTrunc:size"}


def test_a_hyperlink_in_a_docx_is_followed(runner, web):
    web["/"] = page("/a.docx")
    # It is spooled on disk, and read from there.
    more = {"word/media/a.png": bytes(3_000_000)}
    file = ooxml(web.url("/cited"), more=more, method=zipfile.ZIP_STORED)
    web["/a.docx"] = response(file, content_type="application/octet-stream")

    result = runner.crawl(web.url())

    assert result.line(web.url("/cited")).via == web.url("/a.docx")
