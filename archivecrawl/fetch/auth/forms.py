"""Fills in a login form, and finds the way to log out again, as a person would.

Forms are read from the tags and not from a tree. In a browser a form runs to its end tag, even
where careless nesting has closed the element long before.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlencode

from frostwork.encoding import codec_name, decode, detect_encoding

from archivecrawl.common.urls import resolve
from archivecrawl.common.urls.actions import is_logout

_BARE_AMPERSAND = re.compile(r"&(?!#|\w++;)")
_SUBMITS = ("submit", "image")
_TICKED = ("checkbox", "radio")
_NEVER_SENT = ("button", "reset", "file")


class Submission(NamedTuple):
    """The request that a browser would send for a form or a link."""

    url: str
    #: None for a GET.
    body: bytes | None


def fill_in(
    page: bytes, url: str, fields: Mapping[str, str], charset: str = ""
) -> Submission | None:
    """The page's form that best fits `fields`, with its hidden tokens; None if none does."""
    reader = _FormParser(page, url, charset)
    forms = [form for form in reader.forms if form.is_for(fields)]
    if not forms:
        return None
    form = max(forms, key=lambda each: each.fit(fields))
    return reader.submit(form, form.button(fields), fields)


def logouts(page: bytes, url: str, charset: str = "") -> Iterator[Submission]:
    """What a browser would send for each of the page's forms and links that log out."""
    reader = _FormParser(page, url, charset)
    for form in reader.forms:
        if any(each.kind == "password" for each in form.controls):
            continue  # the login form, as shown by the page that says goodbye
        buttons: list[_Control | None] = [each for each in form.controls if each.kind in _SUBMITS]
        for button in buttons or [None]:
            target, body = reader.submit(form, button, {})
            as_query = f"{target.partition('?')[0]}?{(body or b'').decode()}"
            if is_logout(target) or is_logout(as_query):
                is_post = form.attributes.get("method", "").lower() == "post"
                yield Submission(target, body) if is_post else Submission(as_query, None)
    for anchor in reader.anchors:
        if (link := reader.resolve(anchor["href"])) and is_logout(link):
            method = anchor.get("data-turbo-method") or anchor.get("data-method", "get")
            # Rails and its like have a script post such a link, with the token in the page's head.
            token = {reader.meta.get("csrf-param", "_token"): reader.meta.get("csrf-token", "")}
            body = urlencode({"_method": method.lower()} | token).encode()
            yield Submission(link, None if method.lower() == "get" else body)


@dataclass(eq=False)
class _Control:
    kind: str
    name: str
    value: str
    attributes: dict[str, str]

    def pairs(self, *, is_pressed: bool) -> Iterator[tuple[str, str]]:
        if self.kind in _NEVER_SENT or (self.kind in _SUBMITS and not is_pressed):
            return
        if self.kind == "image":
            yield from ((f"{self.name}.{axis}".lstrip("."), "0") for axis in "xy")
        elif self.name and (self.kind not in _TICKED or "checked" in self.attributes):
            yield self.name, self.value


@dataclass
class _Form:
    attributes: dict[str, str]
    controls: list[_Control] = field(default_factory=list)

    def is_for(self, fields: Mapping[str, str]) -> bool:
        """A newsletter's form may have one of the fields, and must not get the password."""
        shared, blanks = self.fit(fields)
        has_password = any(each.kind == "password" for each in self.controls)
        is_near = has_password and (shared > 1 or not blanks)
        return shared > 0 and (shared == len(fields) or is_near)

    def fit(self, fields: Mapping[str, str]) -> tuple[int, int]:
        """A form for signing up has a login's fields too, but leaves others blank."""
        blank = [
            each
            for each in self.controls
            if each.kind in ("text", "email", "password") and not each.value
        ]
        shared = fields.keys() & {each.name for each in self.controls}
        return len(shared), -sum(each.name not in fields for each in blank)

    def button(self, fields: Mapping[str, str]) -> _Control | None:
        """The button that `fields` names, or else the one that Enter presses."""
        buttons = [each for each in self.controls if each.kind in _SUBMITS]
        return max(buttons, key=lambda each: each.name in fields, default=None)

    def codec(self, page_encoding: str) -> str:
        labels = [*self.attributes.get("accept-charset", "").split(), page_encoding]
        codec = next(filter(None, map(codec_name, labels)), "utf-8")
        return "utf-8" if codec.startswith("utf") else codec


class _FormParser(HTMLParser):
    """A page's forms, anchors and named `meta` elements."""

    def __init__(self, page: bytes, url: str, charset: str) -> None:
        super().__init__()
        self.anchors: list[dict[str, str]] = []
        self.meta: dict[str, str] = {}
        self._url = url
        self._encoding = detect_encoding(page, charset or None, url=url)
        self._base: str | None = None
        self.forms: list[_Form] = []
        self._open: _Form | None = None
        #: The latest control, to which text and options belong.
        self._control: _Control | None = None
        self._has_option = False
        self._takes_text = False
        #: Controls that name their form, which may come later.
        self._apart: list[_Control] = []
        # Python's parser fails on an unknown `<![`, which for a browser is a comment, as `<?` is.
        text = decode(page, self._encoding).replace("<![", "<?")
        # It would also read `&region=` in an attribute as `®ion=`.
        self.feed(_BARE_AMPERSAND.sub("&amp;", text))
        by_id = {form.attributes.get("id"): form for form in reversed(self.forms)}
        for control in self._apart:
            if form := by_id.get(control.attributes["form"]):
                form.controls.append(control)

    def resolve(self, reference: str) -> str | None:
        return resolve(reference, resolve(self._base or "", self._url) or self._url)

    def submit(self, form: _Form, button: _Control | None, fields: Mapping[str, str]) -> Submission:
        pairs = [pair for each in form.controls for pair in each.pairs(is_pressed=each is button)]
        pairs = [*(pair for pair in pairs if pair[0] not in fields), *fields.items()]
        action = button.attributes.get("formaction") if button else None
        action = action or form.attributes.get("action")
        body = urlencode(pairs, encoding=form.codec(self._encoding), errors="xmlcharrefreplace")
        return Submission((action and self.resolve(action)) or self._url, body.encode())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in reversed(attrs)}
        self._takes_text = tag == "textarea"
        if tag == "base" and self._base is None:
            self._base = attributes.get("href")
        elif tag == "a" and "href" in attributes:
            self.anchors.append(attributes)
        elif tag == "meta" and "name" in attributes:
            self.meta[attributes["name"]] = attributes.get("content", "")
        elif tag == "form" and self._open is None:
            self._open = _Form(attributes)
            self.forms.append(self._open)
        elif tag in ("input", "button", "select", "textarea"):
            self._add_control(tag, attributes)
        elif tag == "option" and self._control and self._control.kind == "select":
            if "selected" in attributes or not self._has_option:
                self._control.value = attributes.get("value", "")
                self._takes_text = "value" not in attributes
            self._has_option = True

    def handle_endtag(self, tag: str) -> None:
        self._takes_text = False
        if tag == "form":
            self._open = None

    def handle_data(self, data: str) -> None:
        if self._takes_text and self._control:
            self._control.value += data.strip()

    def _add_control(self, tag: str, attributes: dict[str, str]) -> None:
        default = {"input": "text", "button": "submit"}.get(tag, tag)
        kind = attributes.get("type", "").lower() or default
        value = attributes.get("value", "on" if kind in _TICKED else "")
        self._control = _Control(kind, attributes.get("name", ""), value, attributes)
        self._has_option = False
        if "disabled" in attributes:
            return
        if "form" in attributes:
            self._apart.append(self._control)
        elif self._open:
            self._open.controls.append(self._control)
