"""What the crawler tells servers of itself, and how it treats robots.txt."""

import re

from archivecrawl import __version__
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

_STOCK_AGENT = "Mozilla/5.0 (compatible; heritrix/@VERSION@ +@OPERATOR_CONTACT_URL@)"
_PRODUCT = re.compile(r"(?<![^\s(;])([A-Za-z][\w.-]*)(?![^\s/;)])")
#: Words in a user agent that do not name the crawler.
_BROWSER_WORDS = re.compile(
    "mozilla|compatible|applewebkit|khtml|like|gecko|chrome|safari|firefox|msie|windows|nt|win64"
    "|wow64|x64|x11|linux|x86_64|macintosh|intel|mac|os|x|u",
    re.IGNORECASE,
)
_ROBOT_WORD = re.compile("bot|crawl|spider|archiv|harvest|heritrix", re.IGNORECASE)
#: Alone, these are words of a sentence.
_COMMON_WORDS = re.compile(
    "(?:ro)?bot|crawl(?:er)?|spider|archiv(?:e|es|ing)?|harvest(?:er)?", re.IGNORECASE
)
#: `politeness.robots`, and whether a page's `nofollow` is obeyed. Heritrix keeps to a Crawl-delay
#: even where it ignores the rest.
_ROBOTS_POLICIES = {
    "obey": ("obey", True),
    "classic": ("obey", True),
    "robotsTxtOnly": ("obey", False),
    "ignore": ("delay", False),
}


def crawl_metadata(t: Translation, bean: Bean) -> None:
    contact = ""
    with t.attempt(bean, "operatorContactUrl", blocks=False):
        if not (written := t.text(bean, "operatorContactUrl").strip()).startswith("http"):
            raise Untranslatable("it is missing, or no URL. Give yours as operator.contact")
        t.put_from(bean, "operatorContactUrl", "operator.contact", contact := written)
    with t.attempt(bean, "userAgentTemplate"):
        template = t.text(bean, "userAgentTemplate", _STOCK_AGENT).strip()
        if template != _STOCK_AGENT:
            agent = template.replace("heritrix/@VERSION@", "archivecrawl/@VERSION@")
            agent = agent.replace("@VERSION@", __version__)
            agent = agent.replace("@OPERATOR_CONTACT_URL@", contact)
            t.put_from(bean, "userAgentTemplate", "operator.user_agent", agent)
            if names := dict.fromkeys([*_names_in(template), *_names_in(agent)]):
                t.put_from(bean, "userAgentTemplate", "operator.robots_name", ", ".join(names))
    with t.attempt(bean, "robotsPolicyName"):
        if policy := t.text(bean, "robotsPolicyName").strip():
            if policy not in _ROBOTS_POLICIES:
                raise Untranslatable(
                    f"the policy {policy[:100]!r} is unknown, so robots.txt is obeyed"
                )
            robots, obeys_nofollow = _ROBOTS_POLICIES[policy]
            t.put_from(bean, "robotsPolicyName", "extract.obey_nofollow", obeys_nofollow)
            if robots != "obey":
                t.put_from(bean, "robotsPolicyName", "politeness.robots", robots)


def _names_in(agent: str) -> list[str]:
    """The first word that is no browser's, and each other that sounds like a crawler's name.

    Heritrix obeys a group of robots.txt whose name is anywhere in its user agent.
    """
    words = [word for word in _PRODUCT.findall(agent) if not _BROWSER_WORDS.fullmatch(word)]
    others = (word for word in words[1:] if not _COMMON_WORDS.fullmatch(word))
    return [*words[:1], *filter(_ROBOT_WORD.search, others)]
