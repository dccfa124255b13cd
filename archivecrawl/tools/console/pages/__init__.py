"""The console's pages. Each module here has `routes`, and is found without being listed."""

import pkgutil
from importlib import import_module

from aiohttp import web


def all_routes() -> list[web.RouteDef]:
    modules = (
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return [route for module in modules for route in module.routes]
