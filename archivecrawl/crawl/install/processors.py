"""Puts a user's processors, and any built-in one that has a filter, behind the adapter."""

import inspect
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from scrapy.settings import BaseSettings, Settings
from scrapy.utils.misc import load_object

from archivecrawl import components
from archivecrawl.common.errors import JobError, did_you_mean
from archivecrawl.crawl.processors.adapter import HOOKS, Adapter, Processor
from archivecrawl.job.config.model import ProcessorTable, Stage
from archivecrawl.job.config.rule import RuleTable
from archivecrawl.job.job import Job
from archivecrawl.job.plugins import load_class
from archivecrawl.rules import build_rules

logger = logging.getLogger(__name__)

_STAGES: tuple[str, ...] = get_args(Stage)
#: Each stage's dictionary, and the usual place in it for a processor of a user's.
_PLACES = {
    "prefetch": ("DOWNLOADER_MIDDLEWARES", 250),
    "fetch": ("DOWNLOADER_MIDDLEWARES", 600),
    "extract": ("ARCHIVE_EXTRACTORS", 900),
    "write": ("ITEM_PIPELINES", 500),
    "postprocess": ("EXTENSIONS", 500),
}
_FIRST_FETCH_ORDER = 300
_BUILTINS = [builtin for setting in HOOKS for builtin in components.ARCHIVE_SPIDER[setting]]
#: The WARC writer's place among the pipelines, and the crawl log's among the extensions.
_LAST = components.WARC_WRITER.order

_Filters = dict[str, list[Sequence[RuleTable]]]


def install_processors(settings: Settings, job: Job) -> None:
    filters = _filters(job)
    declared = _declared(job)
    names = {processor.name.lower() for processor in declared}
    # A user's name wins over a built-in's, so that a new built-in breaks no job.
    listed = {
        place: each._replace(name=f"built-in-{each.name}")
        if each.builtin and each.name in names
        else each
        for place, each in _listed(settings)
    }
    _check_filters(filters, [*listed.values(), *declared], job)
    for (setting, key), processor in listed.items():
        if _needs_adapter(processor, filters):
            _put(settings, setting, key, None)
            _put(settings, setting, Adapter(processor), _safe_order(processor))
    for processor in declared:
        _put(settings, processor.setting, Adapter(processor), _safe_order(processor))
    if "fetch" in filters:
        tables = [table for tables in filters["fetch"] for table in tables]
        by_address = any(table.kinds & {"use", "ip"} for table in tables)
        entry = components.FETCH_FILTER_BY_ADDRESS if by_address else components.FETCH_FILTER
        _put(settings, "DOWNLOADER_MIDDLEWARES", entry.path, entry.order)


def writers(job: Job) -> dict[Any, float]:
    """The write stage by itself, as a Scrapy dictionary: ours, and those in `[[processors]]`."""
    filters = _filters(job)
    ours = Settings(components.as_settings({"ITEM_PIPELINES": (components.WARC_WRITER,)}))
    processors = [*dict(_listed(ours)).values(), *_declared(job)]
    writing = [each for each in processors if each.stage == "write"]
    idle = {*filters, *(each.name.lower() for each in processors)}
    if idle := idle - {"write", *(name for each in writing for name in each.filters)}:
        names = ", ".join(sorted(idle))
        logger.warning("Only the write stage runs for this spider, so these do nothing: %s", names)
    return {
        Adapter(each) if _needs_adapter(each, filters) else each.component: _safe_order(each)
        for each in writing
    }


def _needs_adapter(processor: Processor, filters: _Filters) -> bool:
    return not processor.builtin or any(name in filters for name in processor.filters)


def _safe_order(processor: Processor) -> float:
    """Keeps a processor from waiting after the WARC writer, or annotating after the log."""
    if processor.builtin:
        return processor.order
    is_between = processor.stage == "write" and _LAST <= processor.order <= _LAST + 1
    is_late = processor.stage == "postprocess" and processor.order >= _LAST
    return _LAST - 0.5 if is_between or is_late else processor.order


def _put(settings: Settings, name: str, key: Any, order: float | None) -> None:
    dictionary: BaseSettings = settings[name]
    dictionary.set(key, order, priority="cmdline")


def _listed(settings: Settings) -> Iterator[tuple[tuple[str, Any], Processor]]:
    """The processors in Scrapy's dictionaries, except Scrapy's own and unfilterable ones."""
    ours = {load_object(builtin.path): builtin for builtin in _BUILTINS}
    for setting in HOOKS:
        for key, order in settings.getdict(setting).items():
            if order is None:
                continue
            builtin = ours.get(component := load_object(key))
            name = builtin.name if builtin else component.__name__
            if stage := builtin.stage if builtin else _stage_at(setting, order):
                processor = Processor(name, stage, component, setting, order, {}, bool(builtin))
                yield (setting, key), processor


def _stage_at(setting: str, order: float) -> str:
    stages = [stage for stage, place in _PLACES.items() if place[0] == setting]
    return stages[0] if order < _FIRST_FETCH_ORDER else stages[-1]


def _declared(job: Job) -> list[Processor]:
    taken = {*_STAGES, components.WARC_WRITER.name}
    processors = []
    for number, table in enumerate(job.config.processors, start=1):
        key = f"processors[{number}]"
        component = load_class(table.use, f"{key}.use", job.folder, object)
        _check_fit(component, table, key)
        name = table.name or component.__name__
        if name.lower() in taken:
            raise JobError(f'{key}: the name "{name}" is taken. Give it another "name".')
        taken.add(name.lower())
        setting, usual = _PLACES[table.stage]
        order = table.order or usual
        processors.append(Processor(name, table.stage, component, setting, order, table.options))
    return processors


def _check_fit(component: type, table: ProcessorTable, key: str) -> None:
    hooks = HOOKS[_PLACES[table.stage][0]] or ("url_finished", "from_crawler")
    needed = hooks[:1] if table.stage == "write" else hooks
    if not any(hasattr(component, hook) for hook in needed):
        raise JobError(
            f'{key}: "{table.use}" has no method {" or ".join(needed)}, '
            f"which the {table.stage} stage calls"
        )
    for hook in {"extract", "url_finished"} & {*hooks}:
        if inspect.iscoroutinefunction(getattr(component, hook, None)):
            raise JobError(f'{key}: "{table.use}": {hook} must not be async')
    try:
        if from_crawler := getattr(component, "from_crawler", None):
            signature, crawler = inspect.signature(from_crawler), [None]
        else:
            signature, crawler = inspect.signature(component), []
        signature.bind(*crawler, **table.options)
    except TypeError as error:
        unknown = sorted(table.options.keys() - signature.parameters.keys())
        advice = did_you_mean(unknown[0], signature.parameters) if unknown else ""
        raise JobError(f'{key}.options: "{table.use}": {error}.{advice}') from None


def _filters(job: Job) -> _Filters:
    """By name, every list of rules that the job or an override has."""
    filters: _Filters = {}
    for table in (job.config.filters, *(override.filters for override in job.config.overrides)):
        for name, tables in table.items():
            filters.setdefault(name, []).append(tables)
    return filters


def _check_filters(filters: _Filters, processors: Iterable[Processor], job: Job) -> None:
    names = {*_STAGES, *(processor.name.lower() for processor in processors)}
    for name, lists in filters.items():
        if name not in names and any(each.name == name and not each.stage for each in _BUILTINS):
            raise JobError(f'filters.{name}: the crawl depends on "{name}", so it takes no filter')
        if name not in names:
            advice = did_you_mean(name, names) or f" There are: {', '.join(sorted(names))}."
            raise JobError(f"filters.{name}: no stage or processor has this name.{advice}")
        for tables in lists:
            build_rules(tables, f"filters.{name}", job.folder)
