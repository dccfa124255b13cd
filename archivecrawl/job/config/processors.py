"""`[[processors]]` and `[filters]`: a user's classes in the stages, and what each may see."""

import re
from typing import Annotated, Any, Literal

from msgspec import field

from archivecrawl.job.config.rule import RuleTable
from archivecrawl.job.config.values import ImportPath, Section

Stage = Literal["prefetch", "fetch", "extract", "write", "postprocess"]


def _name(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[\w-]*", value):
        raise ValueError(f'expected a name of letters, digits, "-" and "_", not {value!r}')
    return value


def _in_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {name.lower(): rules for name, rules in table.items()}
    if len(lowered) < len(table):
        raise ValueError("has the same name twice, in different letter case")
    return lowered


class ProcessorTable(Section):
    """A class of your own, in one of the five stages."""

    stage: Annotated[Stage, "The stage that it joins."]
    use: Annotated[ImportPath, "Its module may be in the job's folder or the current one."]
    name: Annotated[
        str, _name, "What `[filters]` and the log call it. Left out, the name of its class."
    ] = ""
    order: Annotated[int, "Its place in the stage's Scrapy dictionary; 0 for the usual one."] = 0
    options: Annotated[dict[str, Any], "Keyword arguments for the class."] = field(
        default_factory=dict
    )


FilterTables = Annotated[
    dict[str, tuple[RuleTable, ...]],
    _in_lower_case,
    "Rules by stage or by processor name. The last rule with an opinion wins.",
]
