"""Links in JavaScript."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.guess import (
    MAX_GUESS_LENGTH,
    is_likely_url,
    is_mere_word,
    names_a_file,
    names_a_url,
)
from archivecrawl.extract.script.bundles import PublicPath, build_root, chunk_names, public_path
from archivecrawl.extract.script.import_maps import ImportMap
from archivecrawl.extract.script.tokens import tokens, unescape
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.values import srcset_urls
from archivecrawl.items import Hop

GUESS = "js/string"

#: Gives the reference that a module's specifier stands for, if any.
_Resolver = Callable[[str], str | None]

#: How much of the code on each side of a string is looked at.
_SIDE_LENGTH = 100
#: A longer string is data, such as an image.
_MAX_STRING = 1_000_000

_MODULE = re.compile(r"(?<![\w$.])(?:from|import|import\s*\()$")
_PATH_STARTS = ("./", "../", "/", "http://", "https://")
_WORKER = re.compile(r"(?:Worker|serviceWorker\??\s*\.\s*register|[wW]orklet\.addModule)\s*\($")
_WORKER_SCRIPT = re.compile(r"importScripts\s*\([^()]*$")
_OWN_URL = re.compile(r"\s*,\s*import\.meta\.url")
_BUNDLED = re.compile(r"require\w*\s*\($")
_LOADS = re.compile(
    r"(?:\b(?:fetch|open|getJSON|getScript|ajax|load|assign|Audio|Request|location\.replace)"
    r"|(?:\$|jQuery|axios)\.get)\s*\($"
    r"""|["'](?:GET|get|src|href)["']\s*,$"""
)
_POSTS = re.compile(r"""(?:\.(?:post|put|delete)|sendBeacon)\s*\($|["'](?i:POST|PUT)["']\s*,$""")
_ASSIGNED = re.compile(r"""(?<![\w$@-])([\w$@-]++)["']?\s*[:=]$""")
# A URL in the markup, style or code that a string holds.
_INNER = re.compile(
    r"""\b(src|srcset|href|poster)=["']([^"'<>()\n]++)(?=["'])"""
    r"""|(?:\b(src|href|poster)=|\b(url)\(["']?|["'])([^\s"'<>()]++)(?=["')>\s])"""
    # A value with no end is passed over, or each attribute's name in it would start a new search.
    r"""|\b(?:src|href|poster)=(?:[^\s"'<>()u]++|u(?!rl\())*+""",
    re.IGNORECASE,
)
#: How webpack writes the address of an image or a font.
_ASSET = re.compile(r"\w\.p\s*\+$")
_BESIDE_THE_SCRIPT = re.compile(r"\.\.?/.*\.(?:m?js|css|wasm)")


class JsExtractor:
    """Finds what a script is certain to load, and guesses among its other strings."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.JS:
            return
        page = document.capture.page = document.capture.entry.loaded_by or document.url
        resolve: _Resolver = _unmapped
        if import_map := document.capture.entry.import_map:
            resolve = partial(ImportMap.from_text(import_map).resolve, importer=document.url)
        for reference, hop, context in js_references(document.text, resolve_import=resolve):
            base = _base(reference, context, document.url, page)
            document.add(reference, hop, context, base=base)


def _base(reference: str, context: str, script: str, page: str) -> str:
    """Imports and a bundle's files are relative to the script; the rest, to its page."""
    if context == GUESS and not _BESIDE_THE_SCRIPT.fullmatch(reference):
        return build_root(reference, script) or page
    if context == "js/asset":
        return build_root(reference, script) or script
    return page if context in ("js/worker", "js/chunk") else script


def _unmapped(specifier: str) -> str | None:
    return specifier if specifier.startswith(_PATH_STARTS) else None


def js_references(
    text: str, guess_context: str = GUESS, resolve_import: _Resolver = _unmapped
) -> Iterator[Reference]:
    path: PublicPath | None = None
    for name in chunk_names(text):
        path = path or public_path(text)
        yield path.prefix + name, Hop.EMBED, "js/chunk" if path.is_written else "js/import"
    for token in tokens(text):
        start, end = token.span(token.lastindex or 0)
        written = text[start:end] if end - start <= _MAX_STRING else ""
        if not ("." in written or "/" in written or "\\" in written):
            continue
        if token.lastgroup == "sourcemap":
            yield written, Hop.EMBED, "js/sourcemap"
            continue
        string = unescape(written)
        if '"' in string or "'" in string or "url(" in string or "<" in string:
            yield from _inner_references(string, guess_context)
        elif token.lastgroup != "piece" and (string := _as_a_url(string)):
            before = text[max(start - _SIDE_LENGTH, 0) : start - 1].rstrip()
            if before.endswith("*/"):
                before = before.rpartition("/*")[0].rstrip()
            if is_mere_word(string) and not _may_be_an_argument(before):
                continue
            after = text[end + 1 : end + _SIDE_LENGTH].lstrip()
            if after.startswith(("+", ".concat")):
                continue
            if before.endswith("+"):
                if _ASSET.search(before[-8:]) and is_likely_url(string):
                    path = path or public_path(text)
                    context = guess_context if path.is_written else "js/asset"
                    yield path.prefix + string, Hop.SPECULATIVE, context
                continue
            if before.endswith(("from", "import", "(")) and _MODULE.search(before[-12:]):
                if module := resolve_import(string):
                    yield module, Hop.EMBED, "js/import"
            elif context := _certain(string, before, after):
                yield string, Hop.EMBED, context
            elif _is_guess(string, before, after):
                yield string, Hop.SPECULATIVE, guess_context


def _as_a_url(string: str) -> str:
    """The string as a URL, or empty. Only the whole path of a file may have spaces."""
    if len(string) > MAX_GUESS_LENGTH:
        return ""
    if " " not in string:
        return string
    is_path = string.startswith(_PATH_STARTS) and " /" not in string and names_a_file(string)
    return string.replace(" ", "%20") if is_path else ""


def _inner_urls(string: str) -> Iterator[tuple[str, str]]:
    """The URLs in a string, each with any attribute or function that introduces it."""
    for inner in _INNER.finditer(string):
        attribute, quoted, other_attribute, function, bare = inner.groups("")
        if attribute.lower() == "srcset":
            yield from (("srcset", url) for url in srcset_urls(quoted))
        elif quoted or bare:
            introduction = attribute or other_attribute or function
            yield introduction.lower(), bare or _as_a_url(quoted.strip())


def _inner_references(string: str, context: str) -> Iterator[Reference]:
    for introduction, reference in _inner_urls(string):
        # There is no telling which page a piece of markup in JSON will be put into.
        has_base = context == GUESS or reference.startswith(("/", "http"))
        if has_base and is_likely_url(reference, expected=bool(introduction)):
            # As a guess, a plain link to another site would be fetched like an embed.
            is_link = introduction == "href" and "://" in reference and ".css" not in reference
            yield reference, Hop.LINK if is_link else Hop.SPECULATIVE, context


def _may_be_an_argument(before: str) -> bool:
    """A string that is no likely URL can be `_certain` only as an argument."""
    return before.endswith("(") or "importScripts" in before


def _certain(string: str, before: str, after: str) -> str:
    """The context, if a browser would load this string, which is no module's specifier."""
    if before.endswith("("):
        if _WORKER.search(before):
            return "js/worker"
        if _OWN_URL.match(after) and not string.endswith(("/", ".")):
            return "js/url"
    return "js/import" if "importScripts" in before and _WORKER_SCRIPT.search(before) else ""


def _is_guess(string: str, before: str, after: str) -> bool:
    is_key = after.startswith(":") and before.endswith(("{", ","))
    if is_key or not is_likely_url(string, expected=True):
        return False
    if _BUNDLED.search(before) or _POSTS.search(before):
        return False
    name = match[1] if (match := _ASSIGNED.search(before)) else ""
    if name.startswith(("@", "$schema", "xmlns")):
        return False
    return is_likely_url(string) or names_a_url(name) or bool(_LOADS.search(before))
