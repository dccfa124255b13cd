"""Writes small cxml files, and imports them."""

from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from archivecrawl.job.job import Job, load_job
from archivecrawl.tools.cxml import ImportReport, import_job

_SCHEMA = "http://www.springframework.org/schema"


class Xml(str):
    """Markup, where other text is a value."""


def value(held):
    if isinstance(held, Xml):
        return held
    if isinstance(held, list):
        return f"<list>{''.join(map(value, held))}</list>"
    if isinstance(held, dict):
        entries = (f"<entry key={quoteattr(k)}>{value(v)}</entry>" for k, v in held.items())
        return f"<map>{''.join(entries)}</map>"
    return f"<value>{escape(str(held).lower() if isinstance(held, bool) else str(held))}</value>"


def bean(kind, name="", /, **properties):
    inner = "".join(f'<property name="{k}">{value(v)}</property>' for k, v in properties.items())
    named = f' id="{name}"' if name else ""
    return Xml(
        f'<bean{named} class="{kind if "." in kind else f"org.archive.{kind}"}">{inner}</bean>'
    )


def ref(name):
    return Xml(f'<ref bean="{name}"/>')


def rule(kind, name="", /, **properties):
    return bean(f"{kind}DecideRule", name, **properties)


def sequence(*rules, name=""):
    return bean("DecideRuleSequence", name, rules=list(rules))


def seeds(text):
    return bean("TextSeedModule", "seeds", textSource=bean("ConfigString", value=text))


def overrides(text):
    return bean("org.springframework.PropertyOverrideConfigurer", properties=text)


def sheet(name, prefixes, entries):
    """A sheet with its association."""
    association = bean(
        "SurtPrefixesSheetAssociation", surtPrefixes=prefixes, targetSheetNames=[name]
    )
    return bean("Sheet", name, map=entries) + association


def cxml(*beans):
    spaces = " ".join(f'xmlns:{name}="{_SCHEMA}/{name}"' for name in ("p", "util", "context"))
    lines = ['<?xml version="1.0"?>', f'<beans xmlns="{_SCHEMA}/beans" {spaces}>', *beans]
    return "\n".join([*lines, "</beans>\n"])


class Imported(NamedTuple):
    report: ImportReport
    job: Job

    @property
    def config(self):
        return self.job.config

    def row(self, name):
        """By `bean` or `bean.property`."""
        (row,) = (r for r in self.report.rows if f"{r.bean}.{r.property}".rstrip(".") == name)
        return row

    @property
    def blocking(self):
        return [f"{row.bean}.{row.property}".rstrip(".") for row in self.report.blocking]


def imported(folder, *beans, files=None, **options):
    source = folder / "heritrix"
    source.mkdir(exist_ok=True)
    for name, text in {"crawler-beans.cxml": cxml(*beans), **(files or {})}.items():
        (source / name).write_text(text)
    report = import_job(source, folder / "job", replace=True, **options)
    return Imported(report, load_job(folder / "job"))
