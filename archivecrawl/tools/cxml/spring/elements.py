"""Parses XML that has no document type, and so no entities."""

from dataclasses import dataclass, field
from xml.parsers import expat

from archivecrawl.common.errors import JobError

MAX_DEPTH = 100


@dataclass
class Element:
    """Names keep their prefix, as in `util:list`, whatever letters the file chose for it."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")


def parse_xml(content: bytes, source: str) -> Element:
    parser = expat.ParserCreate(namespace_separator=" ")
    open_elements = [Element("", {}, 0)]

    def refuse(cause: str) -> JobError:
        return JobError(f"{source}, line {parser.CurrentLineNumber}: {cause}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            raise refuse(f"elements are nested more than {MAX_DEPTH} deep.")
        named = {_prefixed(name): value for name, value in attributes.items()}
        element = Element(_prefixed(tag), named, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def document_type(*_: object) -> None:
        raise refuse(
            "a DOCTYPE is not read, and no entity is expanded. Remove it, and write out the text "
            "of each entity."
        )

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.StartDoctypeDeclHandler = document_type
    try:
        # An editor may leave a blank line above the declaration, where XML allows none.
        blank = len(content) - len(content.lstrip())
        is_declared = content.startswith(b"<?xml", blank) and b"?>" in content
        if blank and is_declared:
            declaration, end, rest = content[blank:].partition(b"?>")
            content = declaration + end + content[:blank] + rest
        parser.Parse(content, True)
    except expat.ExpatError as error:
        place = f"line {error.lineno}, column {error.offset + 1}"
        raise JobError(f"{source}, {place}: not XML: {expat.ErrorString(error.code)}.") from None
    except (ValueError, LookupError):
        raise refuse("its encoding cannot be read. Save it as UTF-8.") from None
    return open_elements[0].children[0]


def _prefixed(name: str) -> str:
    """Spring's namespaces end in their usual prefix, as `.../schema/util` does."""
    namespace, _, local = name.rpartition(" ")
    prefix = namespace.rstrip("/").rpartition("/")[2]
    return local if prefix in ("", "beans") else f"{prefix}:{local}"
