"""The tables of job.toml that describe an archive, hand it on, and say how its crawl went."""

import re
from collections.abc import Iterable
from datetime import date, time
from typing import Annotated, Any
from urllib.parse import quote

from msgspec import field

from archivecrawl.job.config.values import Section, single_line

_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def _as_text(value: Any) -> Any:
    """A number or a date as it was written, and any text on one line."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | float):
        return str(value).lower()
    return _SPACE_OR_CONTROL.sub(" ", value).strip() if isinstance(value, str) else value


def _named(table: dict[str, Any]) -> dict[str, Any]:
    if not all(map(_as_text, table)):
        raise ValueError("has a key without a name")
    return table


Text = Annotated[str, _as_text]


class MetadataConfig(Section):
    """What the archive is, for each WARC's warcinfo record, packages and the console."""

    title: Annotated[Text, "The archive's title."] = ""
    collection: Annotated[Text, "The collection that it belongs to."] = ""
    creator: Annotated[Text, "Who is responsible for it."] = ""
    rights: Annotated[Text, "Who may use it, and how."] = ""
    subjects: Annotated[tuple[Text, ...], "What it is about."] = ()
    free_keys: Annotated[
        dict[str, tuple[Text, ...]],
        _named,
        "Holds any other key of `[metadata]`, whose value is text, a number, a date or a list.",
    ] = field(default_factory=dict)

    def values(self) -> dict[str, tuple[str, ...]]:
        """Each key that is set, free keys included, with its values."""
        keys = {
            "title": (self.title,),
            "collection": (self.collection,),
            "creator": (self.creator,),
            "rights": (self.rights,),
            "subjects": self.subjects,
        }
        for name, values in self.free_keys.items():
            keys[name] = keys.get(name, ()) + values
        return {name: tuple(filter(None, values)) for name, values in keys.items() if any(values)}

    def fields(self, reserved: Iterable[str] = ()) -> list[tuple[str, str]]:
        """A name and a value for each line of a header, such as warcinfo's.

        Names are ASCII tokens. One that the format has `reserved` gets the prefix `metadata-`, so
        that a free key cannot pass for a statement of the crawler's.
        """
        taken = {name.lower() for name in reserved}
        fields = []
        for key, values in self.values().items():
            name = quote(re.sub("[ :]+", "-", _as_text(key)), safe="")
            prefix = "metadata-" if name.lower() in taken else ""
            fields += [(prefix + name, value) for value in values]
        return fields


def _destination(value: Any) -> Any:
    # The value is not shown, since a mistaken one may hold a key.
    is_url = isinstance(value, str) and re.match(r"\s*\w[\w+.-]+:", value)
    if is_url and not re.fullmatch(r"(?i:s3://[\w.-]+|file://(?=/))(/.*)?", value.strip()):
        raise ValueError(
            "expected \"s3://bucket/prefix\" or a folder's path. S3's keys and address go in "
            "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"
        )
    return value.strip() if isinstance(value, str) else value


class UploadConfig(Section):
    """Where each WARC is copied as soon as it is finished."""

    to: Annotated[
        str,
        _destination,
        single_line,
        "`s3://bucket/prefix`, which needs the extra `s3`, or a folder's path.",
    ] = ""
    remove_local: Annotated[bool, "Whether to remove a WARC here once its copy is verified."] = (
        False
    )

    @property
    def frees_disk(self) -> bool:
        return bool(self.to and self.remove_local)


class NotifyConfig(Section):
    """Who is told of alerts, and of the end of each run."""

    urls: Annotated[
        tuple[str, ...],
        "Apprise URLs, such as `mailtos://…` or `json://…`. They are secrets, and may use "
        "`${VARIABLE}`.",
    ] = ()
