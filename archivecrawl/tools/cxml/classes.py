"""Finds a bean's class among those that can be translated."""

from collections.abc import Collection

from archivecrawl.tools.cxml.spring.beans import Bean
from archivecrawl.tools.cxml.translation import Translation


def known_class(t: Translation, bean: Bean, known: Collection[str]) -> str:
    """The class that a bean is read as; empty if there is none.

    Libraries name their subclasses after Heritrix's, as in `WatchedFileSurtPrefixedDecideRule`.
    Such a bean is translated, but the operator must answer for what its own code adds.
    """
    name = bean.simple_class
    if name in known:
        return name
    base = max((each for each in known if name.endswith(each)), key=len, default="")
    if base:
        cause = f"it is read as Heritrix's {base}, without what its own class adds"
        t.lose(bean, "class", cause, blocks=True)
    return base
