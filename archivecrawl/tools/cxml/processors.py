"""Translates the processors and the other beans of `settings.CLASSES`."""

from contextlib import suppress
from functools import lru_cache

from archivecrawl.tools.cxml import filters
from archivecrawl.tools.cxml.bean_class import (
    BeanClass,
    Lost,
    Needless,
    Property,
    Setting,
    SwitchesOff,
)
from archivecrawl.tools.cxml.classes import known_class
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.rules import Rule
from archivecrawl.tools.cxml.settings import CLASSES, DEFAULTS, QUEUE_POLICY, WIRING
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

#: The extractors that are switched off unless the fetch chain has their counterpart.
_EXTRACTORS = dict.fromkeys(
    name for key, entry in CLASSES.items() if "Extractor" in key for name in entry.filters
)
#: These have no counterpart, and would fetch whole films of which Heritrix took only the playlist.
_STREAM_EXTRACTORS = ("hls", "dash")
#: Those that the stock profile lacks, for a file that has no fetch chain.
_OPTIONAL_EXTRACTORS = ("xml", "pdf", "office")
_UNKNOWN = BeanClass(
    Outcome.NOT_TRANSLATED, "its class is unknown. See [[processors]]", blocks=True
)


def translate_processors(t: Translation) -> None:
    for key, (value, why) in DEFAULTS.items():
        t.settings[key], t.origins[key] = value, why or "Heritrix's default"
    chains = filters.chained(t)
    in_a_chain = {bean for beans in chains.values() for bean in beans}
    policies = _queue_policies(t)
    working: dict[Bean, BeanClass] = {}
    disabled: dict[str, Bean] = {}
    for bean in t.source.beans.all:
        entry = _entry(bean.simple_class) or (_UNKNOWN if bean in in_a_chain else None)
        if not entry or bean.is_abstract:
            continue
        if entry.chain == QUEUE_POLICY and bean not in policies:
            continue  # a sheet may yet use it
        if entry.chain in chains and bean not in in_a_chain:
            t.note(bean, "", Outcome.NOT_NEEDED, "it is in no chain")
        elif not _is_enabled(t, bean):
            t.note(bean, "", Outcome.NOT_NEEDED, "it is not enabled")
            disabled |= dict.fromkeys(entry.filters, bean)
        else:
            working[bean] = entry
            _translate_bean(t, bean, entry)
    for name in dict.fromkeys(name for entry in working.values() for name in entry.filters):
        filters.translate_filter(t, name, [b for b, e in working.items() if name in e.filters])
    _switch_off_missing(t, working, disabled, has_fetch_chain="FetchChain" in chains)
    if t.settings["politeness.min_delay"] > (most := t.settings["politeness.max_delay"]):
        t.put("politeness.min_delay", most, "In Heritrix, maxDelayMs caps minDelayMs too")


def _queue_policies(t: Translation) -> list[Bean]:
    """The policy that a bean is given or, failing that, those that Spring could wire in."""
    beans, given = t.source.beans, []
    for bean in beans.all:
        if bean.simple_class.endswith(("FrontierPreparer", "Frontier")) and not bean.is_abstract:
            with t.attempt(bean, QUEUE_POLICY):
                given += [t.as_kind(each, Bean) for each in t.items(bean, QUEUE_POLICY)]
    if not given and QUEUE_POLICY in beans.by_name:
        return [beans.by_name[QUEUE_POLICY]]
    return given or [bean for bean in beans.all if not bean.outer]


@lru_cache(maxsize=1024)
def _entry(name: str) -> BeanClass | None:
    """That of the longest known name that a class's name ends in."""
    starts = (at for at, letter in enumerate(name[:200]) if letter.isupper())
    return next((CLASSES[name[at:]] for at in starts if name[at:] in CLASSES), None)


def _is_enabled(t: Translation, bean: Bean) -> bool:
    with t.attempt(bean, "enabled"):
        return t.flag(bean, "enabled", default=True)
    return True


def _translate_bean(t: Translation, bean: Bean, entry: BeanClass) -> None:
    for key, value in entry.implies.items():
        t.put(key, value, bean.name)
    if entry.outcome is Outcome.NOT_TRANSLATED:
        t.lose(bean, "", entry.about, blocks=entry.blocks)
        return
    t.note(bean, "", entry.outcome, entry.about)
    if not (entry.properties or entry.chain or entry.special):
        return
    t.in_use.append(bean)
    known_class(t, bean, CLASSES)
    if entry.special:
        entry.special(t, bean)
    implied = (name for name, p in entry.properties.items() if isinstance(p, Setting) and p.default)
    for name in dict.fromkeys([*t.names(bean), *implied]):
        if how := entry.properties.get(name) or WIRING.get(name):
            _translate_property(t, bean, name, how)


def _translate_property(t: Translation, bean: Bean, name: str, how: Property) -> None:
    match how:
        case Needless(why):
            t.note(bean, name, Outcome.NOT_NEEDED, why)
        case Setting(keys, read, matters, default):
            with t.attempt(bean, name, blocks=matters):
                if (value := read(t.text(bean, name, default))) is not None:
                    for key in keys.split():
                        t.put_from(bean, name, key, value)
        case SwitchesOff(filter_name):
            with t.attempt(bean, name):
                if t.flag(bean, name):
                    filters.switch_off(t, filter_name, f"{bean.name}.{name}")
                    t.note(bean, name, Outcome.TRANSLATED, f"filters.{filter_name}")
        case Lost(why, harmless, blocks):
            with suppress(Untranslatable):
                if " ".join(t.texts(bean, name)).strip().lower() in harmless:
                    t.note(bean, name, Outcome.NOT_NEEDED, "it asks for what is done anyway")
                    return
            t.lose(bean, name, why, blocks=blocks)


def _switch_off_missing(
    t: Translation,
    working: dict[Bean, BeanClass],
    disabled: dict[str, Bean],
    *,
    has_fetch_chain: bool,
) -> None:
    """Leaves undone what no processor of the Heritrix job does."""
    done = {name for entry in working.values() for name in entry.filters}
    for name, bean in disabled.items():
        if name not in done:
            filters.switch_off(t, name, f"{bean.name} is not enabled")
    for name in (*(_EXTRACTORS if has_fetch_chain else _OPTIONAL_EXTRACTORS), *_STREAM_EXTRACTORS):
        if name not in done and name not in disabled:
            filters.switch_off(t, name, "The job had no such extractor. Remove this to use ours")
    if CLASSES["FetchFTP"] not in working.values():
        no_ftp = Rule({"reject": "url", "pattern": "^ftp:"}, "The job had no FetchFTP")
        filters.add_filter(t, "fetch", [no_ftp])
