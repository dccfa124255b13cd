"""Writes small workbooks, given each sheet's rows by its name."""

import io
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

_OOXML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
_ODF = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(files):
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def xlsx(sheets, hidden=()):
    """In place of its rows, a sheet may have its cells by their names, such as "B7"."""
    files, entries, relations = {}, "", ""
    for n, (name, cells) in enumerate(sheets.items(), start=1):
        if not isinstance(cells, dict):
            rows = enumerate(cells, start=1)
            cells = {f"{chr(65 + x)}{y}": v for y, row in rows for x, v in enumerate(row) if v}
        data = "".join(
            f'<row><c r="{at}" t="inlineStr"><is><t>{escape(text)}</t></is></c></row>'
            for at, text in cells.items()
        )
        files[f"xl/worksheets/{n}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
        state = "hidden" if name in hidden else "visible"
        entries += f'<sheet name="{name}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
        relations += _relation(f"r{n}", "worksheet", f"worksheets/{n}.xml")
    book = f'<workbook xmlns:r="{_RELATION}"><sheets>{entries}</sheets></workbook>'
    root = _relation("r", "officeDocument", "xl/workbook.xml")
    files["xl/workbook.xml"] = book
    files["xl/_rels/workbook.xml.rels"] = f"<Relationships>{relations}</Relationships>"
    files["_rels/.rels"] = f"<Relationships>{root}</Relationships>"
    return zipped(files)


def _relation(name, kind, target):
    return f'<Relationship Id="{name}" Type="{_RELATION}/{kind}" Target="{target}"/>'


def ods(sheets):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    tables = ""
    for name, rows in sheets.items():
        lines = ("".join(cell.format(escape(text)) for text in row) for row in rows)
        body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
        tables += f'<table:table table:name="{name}">{body}</table:table>'
    spaces = " ".join(f'xmlns:{name}="{_ODF}:{name}:1.0"' for name in ("office", "table", "text"))
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )
