"""A job's `[metadata]` as properties of a WACZ's datapackage.json."""

from typing import Any

from archivecrawl.job.config.preservation import MetadataConfig

#: The properties that mean something to WACZ, to Data Package or to ReplayWeb.page.
_RESERVED = """
profile wacz_version created modified software resources mainPageUrl mainPageDate
name id licenses homepage version sources contributors keywords image config metadata
"""


def description(metadata: MetadataConfig) -> dict[str, Any]:
    """Each key under its own name, and the creator and the subjects under Data Package's too."""
    values: dict[str, list[str]] = {}
    for name, value in metadata.fields(_RESERVED.split()):
        values.setdefault(name, []).append(value)
    properties: dict[str, Any] = {
        name: each[0] if len(each) == 1 and name != "subjects" else each
        for name, each in values.items()
    }
    if metadata.creator:
        properties["contributors"] = [{"title": metadata.creator, "role": "author"}]
    return properties | {"keywords": values.get("subjects")}
