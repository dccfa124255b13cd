"""Imports run one way: down this list of layers, and never between the members of one."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from scrapy.utils.misc import load_object

from archivecrawl import components
from tests.support.crawling import ROOT

LAYERS = [
    "__main__",
    "tools",
    "crawl",
    "spiders",
    "scope fetch extract write",
    "postprocess",
    "frontier",
    "runtime",
    "rules",
    "items",
    "job",
    "common signals components",
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in (ROOT / "archivecrawl").rglob("*.py")}
# The package's own `__init__` holds the version for all, and gives the add-on its short name.
del MODULES["archivecrawl"]


def imported_by(path):
    """Our own modules, wherever in the file they are imported."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                candidates = (f"{node.module}.{alias.name}", node.module)
                yield from [name for name in candidates if name in MODULES][:1]


IMPORTS = {module: set(imported_by(path)) for module, path in MODULES.items()}


def package(module):
    return module.split(".")[1]


def test_every_import_between_packages_goes_down():
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if package(other) != package(module) and DEPTH[package(other)] <= DEPTH[package(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_the_table_of_components_names_classes_that_exist_in_the_order_of_a_urls_way():
    tables = components.ARCHIVE_SPIDER, components.BROWSER, components.PATCH, components.RECORD_ONLY
    for table in tables:
        for setting, builtins in table.items():
            if isinstance(builtins, tuple):
                assert all(isinstance(load_object(each.path), type) for each in builtins)
                orders = [each.order for each in builtins]
                assert orders == sorted(orders, reverse=setting == "SPIDER_MIDDLEWARES")


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["browser"], *extras["s3"]]
    names = {canonicalize_name(Requirement(each).name) for each in declared}
    nodes = [node for path in MODULES.values() for node in ast.walk(ast.parse(path.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    ]
    # `compression` is in the standard library from Python 3.14 on, and `backports` is used before.
    known = {*sys.stdlib_module_names, "archivecrawl", "backports", "compression"}
    # Only the script that runs in pywb's own environment imports these.
    known |= {"gevent", "pywb"}
    outside = {module.partition(".")[0] for module in modules} - known
    providers = packages_distributions()
    assert [top for top in outside if not names & {*map(canonicalize_name, providers[top])}] == []


def test_only_one_module_reaches_into_scrapys_engine():
    pattern = re.compile(
        r"(?<!console)\.engine\.(?!download_async)|\.crawling\b(?! import)|pydispatch"
    )
    users = [name for name, path in MODULES.items() if pattern.search(path.read_text())]
    assert users == ["archivecrawl.runtime.scrapy_internals"]
