"""The hosts of a synthetic country. A page is made from its URL when it is asked for.

Of every 100 hosts:

| 68 | ordinary .is sites | a median of 10 pages, log-normal, with a stylesheet and pictures |
| 2 | .is sites with a calendar | endless months; every second calendar also links each day |
| 1 | MediaWiki | a median of 40 articles, each with its tools and 20 old versions |
| 12 | parked .is domains | a sale notice with adverts, at any path |
| 8 | blogs under blogg.is | a median of 10 posts; unseeded; the platform and a site link to each |
| 3 | Icelandic sites abroad | a third say `lang="en"`, and a third have an English half |
| 1 | moved sites | a .is domain that redirects permanently to a .com |
| 5 | foreign sites | endless, in English, German, Norwegian or Faroese |

There is also one link farm, a .is domain with endless subdomains and pages of ever new text, and
one endless foreign platform with a few Icelandic profiles. One site in 200 links to the farm, and
one in three to the platform. Each site abroad has one link from a .is site, to any of its pages.
The shares and sizes are estimates of a small country's web, without its few very large sites.
Those hold most of a real country's pages, so junk weighs more here. `--pages` scales the medians.

Junk is any request to the farm, a parked domain or a foreign site; and elsewhere a page that is not
in Icelandic, a wiki's tool or old version, a calendar page without an event, or a 404. No site
has a sitemap. The one request for it that the crawler makes of each site is counted apart.
"""

import re
from random import Random
from typing import NamedTuple

from tests.support.prose import prose
from tests.support.web import NOT_FOUND, redirect, response

SHARES = {"site": 68, "calendar": 2, "wiki": 1, "parked": 12, "blog": 8}
SHARES |= {"abroad": 3, "moved": 1, "foreign": 5}
FARM, BLOG_PLATFORM, SOCIAL = "tenglar.is", "blogg.is", "social.com"
SITEMAP_GUESS = "sitemap guess"
_NAMES = {"blog": "blog{}.blogg.is", "abroad": "abroad{}.com", "foreign": "foreign{}.net"}
_NAMES |= {"moved": "moved{}.com"}
_MONTH = re.compile(r"/dagatal/(\d+)/(\d+)(?:/(\d+))?")
_EVENT_YEAR = 2026
_FILES = {"css": "text/css", "png": "image/png", "ico": "image/x-icon"}
_SYLLABLES = ("ar", "ber", "dal", "ey", "fell", "gil", "hól", "ís", "jök", "kot", "lón", "mýr")
_SYLLABLES += ("nes", "ós", "rif", "sel", "tún", "urð", "vík", "þing")


class Site(NamedTuple):
    kind: str
    number: int
    pages: int
    #: By page, its links to other hosts.
    links: dict[int, list[str]]


class Country:
    """`answer` gives a response, and the kind of junk that it is, if any."""

    def __init__(self, hosts, port, median_pages):
        self.port, random = port, Random(1)
        kinds = [kind for kind, share in SHARES.items() for _ in range(share)]
        self.sites = {}
        for number in range(hosts):
            kind = kinds[number * 37 % 100]
            pages = median_pages * (4 if kind == "wiki" else 1) * random.lognormvariate(0, 1)
            name = _NAMES.get(kind, kind + "{}.is").format(f"{number:04}")
            self.sites[name] = Site(kind, number, min(max(round(pages), 1), 100 * median_pages), {})
        ordinary, foreign = self.named("site"), self.named("foreign")

        def link(source, host, path="/"):
            site = self.sites[source]
            site.links.setdefault(random.randrange(site.pages), []).append(self.url(host, path))

        for number, name in enumerate(ordinary):
            for other in random.sample(ordinary, 3):
                link(name, other)
            link(name, random.choice(foreign), f"/article/{number}")
            if number % 3 == 0:
                link(name, SOCIAL, f"/{'jon' if number % 30 == 0 else 'user'}{number}")
            if number % 200 == 0:
                link(name, FARM)
        for name in self.named("abroad", "blog"):
            link(random.choice(ordinary), name, _path(random.randrange(self.sites[name].pages)))

    def named(self, *kinds):
        return [name for name, site in self.sites.items() if site.kind in kinds]

    def url(self, host, path="/"):
        return f"http://{host}:{self.port}{path}"

    def seeds(self):
        """The registry's list: every registered .is domain."""
        names = self.named("site", "calendar", "wiki", "parked")
        names += [name.replace(".com", ".is") for name in self.named("moved")]
        return [self.url(name) for name in (*names, BLOG_PLATFORM, FARM)]

    def answer(self, host, path):
        site = self.sites.get(host)
        kind = "farm" if host.endswith(FARM) else "foreign" if host == SOCIAL else ""
        kind = kind or (site.kind if site else "")
        junk = kind if kind in ("farm", "foreign", "parked") else ""
        if path == "/robots.txt":
            return response("User-agent: *\nDisallow:\n", content_type="text/plain"), junk
        if media := _FILES.get(path.rpartition(".")[2]):
            return response(f"/* {host}{path} */", content_type=media), junk
        if path == "/sitemap.xml" and not junk:
            return NOT_FOUND, SITEMAP_GUESS
        if kind == "farm":
            return self._farm(host, path), junk
        if kind == "parked":
            adverts = [f"/search?q={word}" for word in ("loans", "hotels", "cars")]
            return _page("This domain is for sale", f"Buy {host} today.", adverts, "en"), junk
        if kind == "foreign":
            return self._foreign(host, path, site)
        if host == BLOG_PLATFORM:
            return self._blog_list(path)
        if not site:
            return redirect(self.url(host.replace(".is", ".com"), path), "301 Moved"), ""
        if kind == "wiki":
            return self._wiki(host, path, site)
        if kind == "calendar" and (month := _MONTH.fullmatch(path)):
            return self._calendar(host, site, *(int(part or 0) for part in month.groups()))
        return self._ordinary(host, path, site)

    def _ordinary(self, host, path, site):
        is_bilingual = site.kind == "abroad" and site.number % 3 == 0
        is_english = is_bilingual and path.startswith("/en/")
        own = path.removeprefix("/en") if is_english else path
        number = int(own[6:]) if own[6:].isdigit() else 0
        if own != _path(number) or number >= site.pages:
            return NOT_FOUND, "not found"
        paths = _menu_and_children(number, site, _path)
        if is_english:
            links = [own, *(f"/en{each}" for each in paths)]
            return _page("About us", prose("en", host + path), links, "en"), "foreign"
        links = [f"/en{path}"] * is_bilingual + paths + site.links.get(number, [])
        links += [f"/dagatal/{_EVENT_YEAR}/6"] * (site.kind == "calendar")
        declared = "en" if site.kind == "abroad" and site.number % 3 == 1 else "is"
        pictures = ["/merki.png"] + [f"/mynd/{number}.png"] * (number % 3 == 1)
        return _page(*_article(host + path), links, declared, pictures), ""

    def _wiki(self, host, path, site):
        found = re.fullmatch(r"/(?:wiki/Grein_(\d+)|index\.php\?title=Grein_(\d+)(&.*))?", path)
        if not found or (number := int(found[1] or found[2] or 0)) >= site.pages:
            return NOT_FOUND, "not found"
        tools = ["action=edit", "action=history", "action=info", "printable=yes", "oldid=20"]
        if found[3]:
            tools += [f"{diff}oldid={n}" for n in range(20) for diff in ("", "diff=prev&")]
        links = _menu_and_children(number, site, lambda n: f"/wiki/Grein_{n}" if n else "/")
        links += [f"/index.php?title=Grein_{number}&{tool}" for tool in tools]
        head = '<meta name="generator" content="MediaWiki 1.39.5">'
        return _page(*_article(host + path), links, head=head), "wiki tool" if found[3] else ""

    def _calendar(self, host, site, year, month, day):
        months = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
        links = ["/", *(f"/dagatal/{y}/{m + 1}" for y, m in months if y > 0)]
        events = (5, 19) if year == _EVENT_YEAR else ()
        days = range(1, 29) if site.number // 100 % 2 else events
        links += [f"/dagatal/{year}/{month}/{each}" for each in days if not day]
        if events and day in (0, *events):
            return _page(*_article(f"{host} {month} {day}"), links), ""
        return _page(f"Dagatal {day}.{month}.{year}", "Engir viðburðir.", links), "empty calendar"

    def _blog_list(self, path):
        blogs, start = self.named("blog"), int(path[6:]) if path[6:].isdigit() else 0
        links = [self.url(name) for name in blogs[start * 20 : start * 20 + 20]]
        links += [_path(start + 1)] * (start * 20 + 20 < len(blogs))
        return _page(*_article(path), ["/", *links]), ""

    def _farm(self, host, path):
        random = Random(host + path)
        links = [f"/tilbod/{random.getrandbits(40):x}" for _ in range(5)]
        links += [self.url(f"{random.getrandbits(40):x}x.{FARM}") for _ in range(5)]
        return _page(*_article(host + path), links)

    def _foreign(self, host, path, site):
        random = Random(host + path)
        links = ["/", *(f"/user{random.getrandbits(40)}" for _ in range(20))]
        if not site and path.startswith("/jon"):
            return _page(*_article(path), links, "en"), ""
        language = Random(site.number).choice(["en", "en", "de", "nb", "fo"]) if site else "en"
        return _page("Index", prose(language, host + path), links, language), "foreign"


def _path(number):
    return f"/sida/{number}" if number else "/"


def _menu_and_children(number, site, path_of):
    pages = (*range(6), *range(number * 5 + 1, number * 5 + 6))
    return [path_of(each) for each in pages if each < site.pages]


def _article(key):
    """A title and a text. Made-up place names give each page words that no other has."""
    random = Random(key)
    names = ["".join(random.choices(_SYLLABLES, k=3)).title() for _ in range(6)]
    return names[0], "</p><p>".join(f"{name}: {prose('is', key + name, 2)}" for name in names)


def _page(title, text, links, language="is", pictures=(), head=""):
    anchors = "".join(f'<li><a href="{link.replace("&", "&amp;")}">→</a>' for link in links)
    images = "".join(f'<img src="{picture}">' for picture in pictures)
    return response(
        f'<!doctype html><html lang="{language}"><meta charset="utf-8">{head}<title>{title}</title>'
        f'<link rel="stylesheet" href="/stil.css"><h1>{title}</h1><p>{text}</p>{images}'
        f"<ul>{anchors}</ul>"
    )
