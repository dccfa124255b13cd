"""A small model of how Heritrix decides on a URL. It shares no code with the crawler."""

import re
from urllib.parse import urlsplit

_REJECTING = ("TooManyHops", "TooManyPathSegments")


def surt(url):
    parts = urlsplit(url.lower())
    rest = url.lower().partition(parts.netloc)[2]
    return f"http://({','.join(reversed(parts.netloc.split('.')))},){rest}"


def prefix_of(line):
    if "(" in line:
        return line
    text = surt(line if "://" in line else f"http://{line}")
    return text[: text.rindex("/") + 1] if ")/" in text else text.removesuffix(")")


def widened(prefix, kind):
    host = prefix.partition(")")[0]
    if kind.endswith("OnHosts"):
        return f"{host})"
    return host.removesuffix("www,") if kind.endswith("OnDomains") else prefix


def under_prefix(kind, settings, seed_lines, url, via):
    sign = "+" if settings.get("decision", "ACCEPT") == "ACCEPT" else "-"
    implied = [line.removeprefix("+") for line in settings.get("surts", ())]
    if settings.get("seedsAsSurtPrefixes", True):
        implied += [line for line in seed_lines if line[0] not in "+-"]
    prefixes = [widened(prefix_of(line), kind) for line in implied]
    prefixes += [prefix_of(line[1:]) for line in seed_lines if line[0] == sign]
    urls = [url, via] if settings.get("alsoCheckVia") else [url]
    return any(surt(each).startswith(prefix) for each in urls for prefix in prefixes)


def is_transcluded(settings, hops):
    tail = re.split("[LSM]", hops)[-1]
    return (
        tail != ""
        and len(tail.replace("R", "")) <= settings.get("maxTransHops", 2)
        and tail.count("X") <= settings.get("maxSpeculativeHops", 1)
    )


def applies(kind, settings, seed_lines, url, hops, via):
    if kind.startswith("Not"):
        return not applies(kind[3:], settings, seed_lines, url, hops, via)
    match kind:
        case "SurtPrefixed" | "OnHosts" | "OnDomains":
            return under_prefix(kind, settings, seed_lines, url, via)
        case "ViaSurtPrefixed":
            return any(surt(via).startswith(prefix_of(p)) for p in settings["surtPrefixes"])
        case "TooManyHops":
            return len(hops) > settings.get("maxHops", 20)
        case "TooManyPathSegments":
            return urlsplit(url).path.count("/") > settings.get("maxPathDepth", 20)
        case "Transclusion":
            return is_transcluded(settings, hops)
        case "MatchesRegex":
            return bool(re.fullmatch(settings["regex"], url))
        case "HopsPathMatchesRegex":
            return bool(re.fullmatch(settings["regex"], hops))
        case "MatchesListRegex":
            found = [re.fullmatch(regex, url) for regex in settings["regexList"]]
            return bool(found) and (any if settings.get("listLogicalOr", True) else all)(found)
    raise AssertionError(kind)


def opinion(rule, sheet, seed_lines, url, hops, via):
    """A rule is its name, its class without `DecideRule`, and its properties."""
    name, kind, settings = rule
    settings = settings | sheet.get(name, {})
    if not settings.get("enabled", True):
        return None
    if kind == "Sequence":
        opinions = [opinion(each, sheet, seed_lines, url, hops, via) for each in settings["rules"]]
        return next(filter(None, reversed(opinions)), None)
    if kind in ("Accept", "Reject"):
        return kind.upper()
    if kind == "PathologicalPath":
        repeats = rf".*?/(.*?/)\1{{{settings.get('maxRepetitions', 2)},}}.*"
        return "REJECT" if re.fullmatch(repeats, url) else None
    if applies(kind, settings, seed_lines, url, hops, via):
        return settings.get("decision", "REJECT" if kind in _REJECTING else "ACCEPT")
    return None


def is_in_scope(scope, sheets, seed_lines, url, hops, via):
    """`sheets` has pairs of a prefix and of properties by rule. The longest prefix wins."""
    merged = {}
    for prefix, sheet in sorted(sheets, key=lambda pair: len(pair[0])):
        if surt(url).startswith(prefix):
            for name, settings in sheet.items():
                merged[name] = merged.get(name, {}) | settings
    return opinion(scope, merged, seed_lines, url, hops, via) == "ACCEPT"
