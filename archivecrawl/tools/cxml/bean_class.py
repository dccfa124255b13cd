"""The kinds of entry in the table of `settings.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Bean
from archivecrawl.tools.cxml.translation import Translation


class Setting(NamedTuple):
    """A property that becomes keys of job.toml. `read` gives None where there is nothing to set."""

    keys: str
    read: Callable[[str], Any]
    #: Whether a crawl without it may be wider or harsher.
    matters: bool = True
    #: Heritrix's value, if it has an effect as soon as the bean is there.
    default: str = ""


class Needless(NamedTuple):
    """A property that has nothing to do here."""

    why: str


class Lost(NamedTuple):
    """A property with no counterpart. Nothing is lost if it has one of the `harmless` values."""

    why: str
    harmless: tuple[str, ...] = ()
    blocks: bool = False


class SwitchesOff(NamedTuple):
    """A property that, if true, makes a filter reject everything."""

    name: str


Property = Setting | Needless | Lost | SwitchesOff


@dataclass(frozen=True)
class BeanClass:
    """How the beans of one class are translated."""

    outcome: Outcome
    about: str
    properties: Mapping[str, Property] = field(default_factory=dict)
    #: The chain in which it must be listed to have any effect, if it is a processor. A queue
    #: assignment policy has the name of the property that must hold it.
    chain: str = ""
    #: The filters that decide which URLs the same work is done for here.
    filters: tuple[str, ...] = ()
    #: Translates what one property alone does not decide.
    special: Callable[[Translation, Bean], None] | None = None
    #: What its being there sets.
    implies: Mapping[str, Any] = field(default_factory=dict)
    #: Whether it narrows or slows the crawl in a way that is not translated.
    blocks: bool = False
