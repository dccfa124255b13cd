"""Finds the settings that `[[overrides]]` give a URL: Heritrix's sheets."""

from collections import defaultdict

import msgspec

from archivecrawl.common.urls import PrefixSet, scope_surt, site_prefixes
from archivecrawl.job.config.layers import Layer, merge
from archivecrawl.job.config.model import JobConfig


class Overrides:
    def __init__(self, settings: Layer) -> None:
        self._base = {name: settings[name] for name in settings.keys() - {"overrides", "seeds"}}
        self._layers: defaultdict[str, list[Layer]] = defaultdict(list)
        for override in settings.get("overrides", ()):
            layer = {name: table for name, table in override.items() if name != "match"}
            for site in override["match"]:
                for prefix in site_prefixes(site):
                    self._layers[prefix].append(layer)
        self._prefixes = PrefixSet(self._layers)
        self._configs: dict[tuple[int, ...], JobConfig] = {}

    def config_for(self, url: str) -> JobConfig | None:
        """None if no override matches."""
        layers = [layer for prefix in self._matches(url) for layer in self._layers[prefix]]
        if not layers:
            return None
        key = tuple(map(id, layers))
        if key not in self._configs:
            self._configs[key] = msgspec.convert(merge(self._base, *layers), JobConfig)
        return self._configs[key]

    def budget_prefix(self, url: str) -> str:
        """The path under which a URL's budgets are counted apart from the rest of its host's."""
        for prefix in reversed(self._matches(url)):
            if any("limits" in layer for layer in self._layers[prefix]):
                return prefix.partition(")/")[2]
        return ""

    def _matches(self, url: str) -> list[str]:
        """The least specific first."""
        return list(self._prefixes.matches(scope_surt(url)))[::-1] if self._layers else []
