"""Turns sheets into `[[overrides]]`, and into scope rules that hold for part of the web.

The whole job is translated again as each set of sheets would have it. What then differs is that
set's override, so every property that can be translated can be in a sheet too.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec.structs import fields

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import PrefixSet
from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.config.model import Override
from archivecrawl.tools.cxml.leftovers import note_leftovers
from archivecrawl.tools.cxml.prefixes import prefix_test, surt_prefix
from archivecrawl.tools.cxml.processors import translate_processors
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.rules import Rule, Table
from archivecrawl.tools.cxml.scope import translate_scope
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable, Value
from archivecrawl.tools.cxml.translation import Slot, Translation

#: Each sheet, and each set of sheets that some URLs have, costs a pass over all beans.
MAX_PASSES = 2000

_RULES = "scope.rules"
_USER_AGENT = "operator.user_agent"
#: The sheets that hold for a URL. The last has the last word.
_Sheets = tuple[Bean, ...]


class SiteSettings(NamedTuple):
    """One `[[overrides]]` table."""

    match: list[str]
    settings: dict[str, Any]
    origin: str


class SheetTranslator:
    """Needs the finished translation of the job without its sheets."""

    def __init__(self, base: Translation) -> None:
        self._base = base
        self._entries: dict[Bean, dict[Slot, Value]] = {}
        self._passes: dict[_Sheets, Translation] = {(): base}
        self._own: defaultdict[str, list[Bean]] = defaultdict(list)
        self._known = set(base.findings)
        self._judged = {finding.bean for finding in base.findings if not finding.name}
        # Most sheets leave the scope alone, and it may have thousands of patterns.
        translate_scope(scope := Translation(base.source))
        self._scope_beans = {bean for bean, _ in scope.read}
        for bean in base.source.beans.all:
            if bean.simple_class.endswith("SheetAssociation") and not bean.is_abstract:
                with base.attempt(bean):
                    self._associate(bean)
        self._prefixes = PrefixSet(self._own)

    def overrides(self) -> list[SiteSettings]:
        """Each prefix gets what differs from the prefix above it, since overrides add up."""
        tables: dict[tuple[_Sheets, _Sheets], SiteSettings] = {}
        for prefix, own in self._own.items():
            sheets = self._sheets_at(prefix)
            above = sheets[: len(sheets) - len(own)]
            if (above, sheets) not in tables:
                changes = _changes(self._pass(above).settings, self._pass(sheets).settings)
                settings = {key: value for key, value in changes.items() if _is_local(key)}
                tables[above, sheets] = SiteSettings([], settings, _names(own))
            tables[above, sheets].match.append(prefix)
        return [table for table in tables.values() if table.settings]

    def scope_rules(self) -> list[Rule]:
        """The rules that all sheets share, around each version of the part that they change."""
        versions: list[list[Rule]] = [self._base.settings[_RULES]]
        version_at: dict[str, int] = {}
        for prefix in self._prefixes:
            rules = self._pass(self._sheets_at(prefix)).settings[_RULES]
            versions += [rules] * (rules not in versions)
            version_at[prefix] = versions.index(rules)
        first = _shared(versions)
        last = _shared([rules[first:][::-1] for rules in versions])
        merged = versions[0][:first]
        for number, rules in enumerate(versions):
            region = self._region(version_at, number)
            merged += [_within(region, rule) for rule in rules[first : len(rules) - last]]
        return merged + versions[0][len(versions[0]) - last :]

    def _associate(self, bean: Bean) -> None:
        t = self._base
        if bean.simple_class != "SurtPrefixesSheetAssociation":
            raise Untranslatable("an override is chosen by a URL's prefix, and by no other rule")
        sheets = [self._sheet(name.strip()) for name in t.texts(bean, "targetSheetNames")]
        for index, text in enumerate(t.texts(bean, "surtPrefixes")):
            if prefix := surt_prefix(text):
                self._own[prefix] += sheets
            else:
                cause = f"{text[:100]!r} is not a SURT prefix"
                t.lose(bean, f"surtPrefixes[{index}]", cause, blocks=True)
        t.note(bean, "", Outcome.TRANSLATED, f"the prefixes for {_names(sheets)}")

    def _sheet(self, name: str) -> Bean:
        t = self._base
        sheet = t.source.beans.by_name.get(name)
        if not sheet or sheet.simple_class != "Sheet":
            raise Untranslatable(f'there is no sheet called "{name}"')
        if sheet not in self._entries:
            entries = self._entries[sheet] = {}
            with t.attempt(sheet, "map"):
                for path, value in t.table(sheet, "map").items():
                    with t.attempt(sheet, path):
                        bean, property_name, changed = t.source.beans.with_value_at(path, value)
                        entries[bean, property_name] = changed
            self._report(sheet)
        return sheet

    def _report(self, sheet: Bean) -> None:
        """Tells what the sheet changes by itself, and what is lost only where it holds."""
        t, alone = self._base, self._pass((sheet,))
        changed = _changes(t.settings, alone.settings)
        kept = [key for key in changed if key == _RULES or _is_local(key)]
        t.note(sheet, "", Outcome.TRANSLATED, ", ".join(kept) or "it changes nothing here")
        for key in sorted(changed.keys() - kept):
            blocks = key.startswith(("scope.", "limits.", "frontier.connections"))
            t.lose(
                sheet, alone.origins.get(key, key), f"{key} holds for a whole job", blocks=blocks
            )
        targets = {bean for bean, _ in self._entries[sheet]}
        for finding in dict.fromkeys(alone.findings):
            bean, name = finding.bean, finding.name
            if bean not in self._judged and bean not in targets:
                t.findings.append(finding)  # a bean that only this sheet uses
            elif finding.outcome is not Outcome.TRANSLATED and finding not in self._known:
                place = f"{bean.name}.{name}".rstrip(".")
                t.findings.append(finding._replace(bean=sheet, name=place))
        t.read |= {slot for slot in alone.read if slot[0] not in self._judged}

    def _pass(self, sheets: _Sheets) -> Translation:
        if sheets not in self._passes:
            if len(self._passes) > MAX_PASSES:
                raise JobError(f"more than {MAX_PASSES:,} sheets, or sets of sheets, are in use.")
            entries = {slot: value for s in sheets for slot, value in self._entries[s].items()}
            t = self._passes[sheets] = Translation(self._base.source, entries)
            translate_processors(t)
            if any(bean in self._scope_beans for bean, _ in entries):
                translate_scope(t)
            else:
                t.settings[_RULES] = self._base.settings[_RULES]
            note_leftovers(t)
        return self._passes[sheets]

    def _sheets_at(self, prefix: str) -> _Sheets:
        shortest_first = reversed(list(self._prefixes.matches(prefix)))
        return tuple(sheet for each in shortest_first for sheet in self._own[each])

    def _region(self, version_at: dict[str, int], number: int) -> list[Table]:
        """Rules that accept the URLs whose longest prefix has this version of the scope."""
        levels: defaultdict[int, list[str]] = defaultdict(list)
        for prefix in self._prefixes:
            # How often the answer changes on the way down to this prefix.
            answers = [version_at[each] == number for each in self._prefixes.matches(prefix)]
            turns = list(map(bool.__ne__, answers, [*answers[1:], number == 0]))
            if turns[0]:
                levels[sum(turns)].append(prefix)
        region: list[Table] = [{"accept": "all"}] if number == 0 else []
        for level, prefixes in sorted(levels.items()):
            verb = "accept" if level % 2 == (number != 0) else "reject"
            region.append({verb: "surt", **prefix_test(self._base.source, prefixes)})
        return region


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The settings that make `after` of `before`. One that is gone returns to its default."""
    defaults = {key.name: key.default for key in all_keys()}
    gone = {key: defaults.get(key, () if key.startswith("filters.") else "") for key in before}
    changes = {key: value for key, value in (gone | after).items() if before.get(key) != value}
    if changes.get(_USER_AGENT):
        changes["fetch.headers.User-Agent"] = changes.pop(_USER_AGENT)
    return changes


def _is_local(key: str) -> bool:
    """Whether an override can set a key."""
    table, name = key.split(".")[:2]
    kind = {field.name: field.type for field in fields(Override)}.get(table)
    return table == "filters" or bool(kind and name in (field.name for field in fields(kind)))


def _shared(versions: list[list[Rule]]) -> int:
    """How many rules all versions begin with."""
    columns = list(zip(*versions, strict=False))
    unequal = (n for n, rules in enumerate(columns) if any(rule != rules[0] for rule in rules))
    return next(unequal, len(columns))


def _within(region: list[Table], rule: Rule) -> Rule:
    """The rule, for a region only. Its own `where` is one acceptance, and then only rejections."""
    first, *rejections = rule.table.get("where", [{"accept": "all"}])
    test = {key: value for key, value in first.items() if key != "accept"}
    otherwise = [{"reject": first["accept"], **test, "invert": True}] if test else []
    return replace(rule, table=rule.table | {"where": [*region, *otherwise, *rejections]})


def _names(sheets: list[Bean]) -> str:
    return ", ".join(sheet.name for sheet in sheets)
