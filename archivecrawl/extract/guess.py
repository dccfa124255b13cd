"""Whether a string is likely to be a URL that exists. A wrong guess costs a site a request."""

import re

MAX_GUESS_LENGTH = 2048

#: Unmistakable even in a bare name such as `logo.png`.
_PLAIN_FILES = frozenset(
    """
    apng avif bmp gif ico jpeg jpg jxl png svg tif tiff webp css htm html shtml xhtml json pdf
    eot otf ttf woff woff2 flac flv m3u8 m4a m4v mp3 mp4 mpd oga ogg ogv swf vtt wav webm
    glb gltf wasm webmanifest geojson docx pptx xlsx epub
    """.split()  # noqa: SIM905
)
#: These need a directory or a query.
_PROGRAMS = frozenset({"php", "asp", "aspx", "jsp", "cfm", "cgi"})
#: These need a directory: `Node.js` and `text.xml` are more often words than files.
_WORDS = frozenset("js mjs xml rss atom txt csv kml gpx zip doc xls ppt mov".split())  # noqa: SIM905
_FILES = _PLAIN_FILES | _PROGRAMS | _WORDS
# Text, markup, a pattern, a template with gaps to fill, or the start of something longer.
_NOT_A_URL = re.compile(r"""[\s<>{}\\^|*"`$\x00-\x1f]|%(?![0-9a-fA-F]{2})|/[:\[(]|[=?&_.,:(-]$""")
_ABSOLUTE = re.compile(r"(?i:https?:)?//((?:[\w-]+\.)+\w[\w-]+|[\d.]{7,}|localhost)(?::\d+)?(/.*)?")
#: URLs that name a vocabulary or stand for any URL.
_NAMES = re.compile(
    r"(?:^|\.)(?:w3\.org|schema\.org|purl\.org|ogp\.me|xmlns\.com|json-schema\.org"
    r"|example\.(?:com|org|net))$|^(?:schemas|ns|xmlns)\."
)
_NOT_SERVED = re.compile(
    r"node_modules/|^(?:\./)?src/.*js$|^(?:application|text)/|^[\w.-]+\.[a-z]{2,}/|^[@~]|:"
)
_FILE_NAME = re.compile(r"\w[^/]*\.(\w+)")
_BUILT_SCRIPT = re.compile(r"[.-](?:min|bundle|chunk|[0-9a-f]{8,})\.m?js$")
#: Next.js names these after routes, whose brackets would elsewhere mark a template.
_NEXT_CHUNK = re.compile(r"static/chunks/[\w./@()\[\]-]+\.js")
_URL_NAME = re.compile(r"(?:url|uri|href|src|link|endpoint|location)$", re.IGNORECASE)
_PART_NAME = re.compile(r"base|root|prefix|public|cdn|origin", re.IGNORECASE)


def is_mere_word(text: str) -> bool:
    """Whether a string names no directory and no kind of file, like `os.path`. Most do not."""
    path = text.partition("#")[0].partition("?")[0]
    return "/" not in path and path.rpartition(".")[2].lower() not in _FILES


def is_likely_url(text: str, *, expected: bool = False) -> bool:
    """`expected` says that the text stands where a URL would, and so needs no known extension."""
    if is_mere_word(text) or not 1 < len(text) <= MAX_GUESS_LENGTH:
        return False
    path = text.partition("#")[0].partition("?")[0]
    if _NOT_A_URL.search(text):
        return bool(_NEXT_CHUNK.fullmatch(text))
    if absolute := _ABSOLUTE.fullmatch(path):
        host, rest = absolute.groups("")
        return not _NAMES.search(host.lower()) and (expected or len(rest) > 1)
    if path.startswith("//") or _NOT_SERVED.search(path):
        return False
    directory, slash, name = path.rpartition("/")
    extension = file[1].lower() if (file := _FILE_NAME.fullmatch(name)) else ""
    if extension not in _FILES:
        return expected and path.startswith(("/", "./", "../")) and bool(directory or name)
    if slash or expected or _BUILT_SCRIPT.search(name) or (extension in _PROGRAMS and "?" in text):
        return True
    return extension in _PLAIN_FILES and name.count(".") == 1


def names_a_file(text: str) -> bool:
    """Whether a string ends as the name of an image, a stylesheet, a document or the like does."""
    stem, _, extension = text.partition("#")[0].partition("?")[0].rpartition(".")
    return bool(stem) and extension.lower() in _PLAIN_FILES


def names_a_url(name: str) -> bool:
    """Whether a variable, key or attribute of this name would hold a whole URL."""
    return bool(_URL_NAME.search(name[-10:])) and not _PART_NAME.search(name)
