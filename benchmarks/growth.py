"""Seeks text on which one of our regular expressions is slower than linear.

`python -m benchmarks.growth [MODULE...]` takes each compiled pattern of the package, and
calls the methods that the source calls on it. The texts are a start and a repeated fragment, both
made of the pattern's own words and signs. Time that grows 8-fold on 4 times the text is reported.
"""

import importlib
import inspect
import pkgutil
import random
import re
import signal
import sys
import time
from collections import deque
from re import _parser

import archivecrawl

_TRIALS = 1200
_LENGTH = 3000
#: These modules read only what the operator, or the crawler itself, has written.
_NOT_FROM_THE_WEB = ("job.config", "job.archive.manifest", "postprocess.reports.saved")
#: Patterns that are slower than linear, and what keeps their text short or harmless.
_BOUNDED = {
    "extract.script.js._BUNDLED": "the few characters before a string",
    "job.seeds.line._END_OF_FILE_NAME": "one cell of a seed list",
    "job.seeds.table._MENTIONS_URL": "40 characters of a column title",
    "scope.policy._EMBEDS": "a hop path",
    "common.urls.patterns._TOKEN": "a pattern that compiles",
}


class _TooSlow(Exception):
    pass


def patterns(names):
    found = pkgutil.walk_packages(archivecrawl.__path__, "archivecrawl.")
    modules = [importlib.import_module(each.name) for each in found if "__main__" not in each.name]
    sources = {module: inspect.getsource(module) for module in modules if module.__doc__}
    for module, source in sources.items():
        short = module.__name__.removeprefix("archivecrawl.")
        if short.startswith(_NOT_FROM_THE_WEB) or (names and not short.startswith(tuple(names))):
            continue
        for name, value in vars(module).items():
            if isinstance(value, re.Pattern) and f"\n{name} = " in source:
                users = source if name.startswith("_") else "".join(sources.values())
                methods = set(
                    re.findall(rf"\b{name}\.(\w*match|search|find\w+|sub|split)\b", users)
                )
                yield f"{short}.{name}", value, methods or {"search"}


def words(tree):
    """The literal runs of a parsed pattern, and a character from each of its sets."""
    run = ""
    for part in tree:
        if isinstance(part, tuple) and len(part) == 2 and part[0] is _parser.LITERAL:
            run += chr(part[1])
            yield chr(part[1]) if not chr(part[1]).isalpha() else "a"
            continue
        yield run
        run = ""
        if isinstance(part, tuple | list | _parser.SubPattern):
            yield from words(part)
    yield run


def seconds(pattern, method, text):
    text = text.encode() if isinstance(pattern.pattern, bytes) else text
    started = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 1)
    try:
        if method.endswith("match") or method == "search":
            getattr(pattern, method)(text)
        else:
            deque(pattern.finditer(text), 0)
    except _TooSlow:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - started


def slow_text(pattern, method):
    """A start, a fragment and an end on which the time grows too fast; or None."""
    vocabulary = sorted({*words(_parser.parse(pattern.pattern, pattern.flags)), *" a1\n."} - {""})
    choose = random.Random(0)
    for _ in range(_TRIALS):
        start, fragment, end = (
            "".join(choose.choices(vocabulary, k=choose.randint(*count)))
            for count in ((0, 2), (1, 3), (0, 1))
        )
        middle = fragment * (_LENGTH // len(fragment))
        if seconds(pattern, method, start + middle + end) > 0.0007:
            short, long = (
                min(seconds(pattern, method, start + middle * times + end) for _ in range(2))
                for times in (1, 4)
            )
            if long >= 8 * short:
                return start, fragment, end
    return None


def _give_up(*details):
    raise _TooSlow


def main(names):
    signal.signal(signal.SIGVTALRM, _give_up)
    tried = slow = 0
    for name, pattern, methods in patterns(names):
        tried += 1
        for method in sorted(methods) if name not in _BOUNDED else ():
            if text := slow_text(pattern, method):
                slow += 1
                print(f"{name}.{method}: {text[0]!r} + {text[1]!r} * n + {text[2]!r}", flush=True)
    print(f"{tried} patterns, of which {len(_BOUNDED)} see only bounded text. {slow} are too slow.")
    sys.exit(bool(slow))


if __name__ == "__main__":
    main(sys.argv[1:])
