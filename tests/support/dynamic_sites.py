"""Sites that are made by software. Each answers a path with a body, and lists its content.

Some go on for ever. The others look as if they might, and hold content all the way.
"""

import random
from collections.abc import Callable
from datetime import date, timedelta
from hashlib import md5
from itertools import count, product
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

WORDS = ["".join(sounds) for sounds in product("bdfgklmnrs", "aeiou", "lmnrst", "aiu")]
MONTHS = ["janúar", "febrúar", "mars", "apríl", "maí", "júní", "júlí", "ágúst", "september"]
MONTHS += ["október", "nóvember", "desember"]
WEEKDAYS = [f"{day}dagur" for day in ("mánu", "þriðju", "miðviku", "fimmtu", "föstu", "laugar")]
WEEKDAYS += ["sunnudagur"]
TODAY = date(2026, 3, 10)
PNG = b"\x89PNG\r\n\x1a\n"


class Site(NamedTuple):
    #: Gives None for a path that it does not have.
    answer: Callable[[str], str | bytes | None]
    content: list[str]


def prose(key, words=12):
    return " ".join(random.Random(str(key)).choices(WORDS, k=words))


def token(key):
    return md5(str(key).encode()).hexdigest()


def anchors(*paths):
    return "".join(f'<li><a href="{path}">more</a>' for path in paths)


_requests = count()
_MENU = "".join(f"<li>{prose(f'menu {n}', 1 + n % 9)}" for n in range(150))


def themed(main):
    """A heavy template, with a clock, a counter, a token and a tracking pixel."""
    n = next(_requests)
    return f"""<!doctype html><title>A site</title><script>var nonce = "{token(n)}";</script>
        <nav><a href="/">Home</a>{_MENU}</nav><main>{main}</main>
        <footer>Made at {n % 24}:{n % 60:02} in 0.{n * 37} s for visitor {n * 7919:,}.
        <span>Request {token(n)}</span><img src="http://stats.test/hit?t={1700000000 + n}">"""


def _split(path):
    name, _, query = path.partition("?")
    return name, dict(parse_qsl(query))


def calendar(month_url="/cal/{0.year}/{0.month}", day_url="/cal/{0.year}/{0.month}/{0.day}"):
    events = {TODAY + timedelta(days=days): prose(days, 3) for days in (-200, 20, 400)}
    pages = {}

    def link(pattern, day):
        pages[url := pattern.format(day)] = (pattern, day)
        return url

    def answer(path):
        if path == "/":
            return themed(anchors(link(month_url, TODAY.replace(day=1))))
        if path not in pages:
            return None
        pattern, day = pages[path]
        month = f"{MONTHS[day.month - 1]} {day.year}"
        if pattern == day_url:
            around = [link(day_url, day + timedelta(days=n)) for n in (-1, 1)]
            text = prose(day) if day in events else "Nothing is on."
            heading = f"{WEEKDAYS[day.weekday()]}, {day.day}. {month}"
            return themed(f"<h1>{heading}</h1><p>{text}</p>{anchors(*around)}")
        days = [d for n in range(31) if (d := day + timedelta(days=n)).month == day.month]
        cells = (f'<td><a href="{link(day_url, d)}">{d.day}</a>{events.get(d, "")}' for d in days)
        around = [link(month_url, (day + timedelta(days=n)).replace(day=1)) for n in (-1, 31)]
        return themed(f"<h1>{month}</h1><table>{''.join(cells)}</table>{anchors(*around)}")

    return Site(answer, [day_url.format(day) for day in events])


def calendar_by_query():
    return calendar("/?month={0:%Y-%m}", "/?view=day&date={0:%Y-%m-%d}")


def facets(url=lambda chosen: "/shop?" + urlencode(chosen), shown=12):
    """Twelve records under six facets of four values. A listing shows the first few that match."""
    chance, names = random.Random(6), ["colour", "size", "maker", "cloth", "season", "price"]
    records = [{name: str(chance.randrange(4)) for name in names} for _ in range(12)]
    choices = {"/": {}}

    def answer(path):
        if path.startswith("/record/"):
            return themed(f"<h1>{prose(path, 2)}</h1><p>{prose(path, 30)}")
        if (chosen := choices.get(path)) is None:
            return None
        menu = ""
        for name, value in product(names, "0123"):
            more = dict(sorted((chosen | {name: value}).items()))
            choices[link := url(more)] = more
            menu += f'<li><a href="{link}">{prose(name + value, 1)}</a> ({len(link) * 7})'
        found = [n for n, record in enumerate(records) if chosen.items() <= record.items()][:shown]
        listed = (f'<a href="/record/{n}">{prose(f"/record/{n}", 2)}</a>' for n in found)
        labels = ", ".join(prose(name + value, 1) for name, value in chosen.items())
        return themed(f"{menu}<h1>{len(found)} results for {labels}</h1>{''.join(listed)}")

    return Site(answer, [f"/record/{n}" for n in range(12)])


def facets_with_short_listings():
    return facets(shown=3)


def facets_in_the_path():
    return facets(lambda chosen: "/shop" + "".join(f"/{k}-{v}" for k, v in chosen.items()))


def forum(url="/thread?t={thread}&s={session}", threads=5):
    """Every response has a new session id in its links."""
    pages = {}

    def answer(path):
        if path != "/" and path not in pages:
            return None
        session = token(next(_requests))
        links = {url.format(thread=n, session=session): n for n in range(threads)}
        pages.update(links)
        return themed(f"<p>{prose(pages.get(path), 40)}{anchors(*links)}")

    return Site(answer, [prose(n, 40) for n in range(threads)])


def forum_with_sessions_in_the_path():
    return forum("/{session}/thread-{thread}.html")


def one_page_everywhere():
    return Site(lambda path: anchors("news/", "shop/", "help/"), [])


def random_selections():
    """Each page lists ten of thirty articles by chance, and has a next page."""

    def answer(path):
        name, query = _split(path)
        if name != "/":
            return themed(prose(name, 30))
        chosen = random.Random(path).sample(range(30), 10)
        listed = "".join(f'<a href="/article/{n}">{prose(n, 4)}</a>' for n in chosen)
        return themed(listed + anchors(f"/?page={int(query.get('page', 1)) + 1}"))

    return Site(answer, [f"/article/{n}" for n in range(30)])


def tools_on_every_page():
    articles = [f"/read?title={word}" for word in WORDS[:400]]

    def answer(path):
        name, query = _split(path)
        if name == "/":
            return themed("".join(f'<a href="{url}">{url[12:]}</a>' for url in articles))
        title = query["title"]
        if name == "/login":
            return themed(f"<h1>Log in to return to {title}</h1>")
        tools = anchors(f"/read?title={title}&view=print", f"/login?title={title}")
        return (
            f"<p>{prose(title, 50)}</p>"
            if "view" in query
            else themed(f"<p>{prose(title, 50)}</p>{tools}")
        )

    return Site(answer, articles)


def _chain(paths, main):
    """Each page leads only to the next."""
    following = dict(zip(["/", *paths], [*paths, "/"], strict=True))

    def answer(path):
        return themed(main(path) + anchors(following[path])) if path in following else None

    return answer


def short_entries():
    paths = [f"/entry?id={n}" for n in range(400)]
    return Site(_chain(paths, lambda path: f"<h1>{prose(path, 2)}</h1>"), paths)


def pictures(picture="/pictures/{}.png"):
    paths = [f"/photo?album=1&id={n}" for n in range(300)]
    files = {path: picture.format(n, token(n)) for n, path in enumerate(paths)}
    pages = _chain(paths, lambda path: f'<img src="{files.get(path, "")}">')
    return Site(lambda path: pages(path) or PNG + path.encode(), [*paths, *files.values()])


def pictures_by_query():
    return pictures("/image?id={}")


def pictures_by_hash():
    return pictures("/media/{1}.png")


def diary_with_gaps():
    """A page for every day, for ever, with entries in a few spells that are months apart."""
    spells = [*range(30), *range(130, 150), 290, *range(440, 460)]
    written = {TODAY - timedelta(days=days) for days in spells}

    def answer(path):
        day = date.fromisoformat(path[7:]) if path.startswith("/diary/") else TODAY
        around = anchors(*(f"/diary/{day + timedelta(days=n)}" for n in (-1, 1)))
        return themed(f"<h1>{day:%A, %d %B %Y}</h1><p>{prose(day) * (day in written)}</p>{around}")

    return Site(answer, [f"/diary/{day}" for day in written])


def index_of_mostly_empty_days():
    days = [f"/archive?day={TODAY - timedelta(days=n)}" for n in range(700)]
    written = [days[350], days[501], days[699]]

    def answer(path):
        return themed(anchors(*days) if path == "/" else prose(path) * (path in written))

    return Site(answer, written)


def tables_of_figures():
    paths = [f"/station?id={n}" for n in range(200)]

    def table(path):
        chance = random.Random(path)
        return "".join(f"<td>{chance.uniform(-5, 15):.1f} °C</td>" for _ in range(8))

    return Site(_chain(paths, table), paths)


def text_in_scripts():
    paths = [f"/app?id={n}" for n in range(200)]
    return Site(_chain(paths, lambda path: f'<script>show("{prose(path)}")</script>'), paths)


def long_pagination(title=lambda n: prose(n, 4), pages=150):
    """It never says that there is no next page."""

    def answer(path):
        name, query = _split(path)
        if name != "/":
            return themed(prose(name, 30))
        page = int(query.get("page", 0))
        items = range(page * 2, min(page + 1, pages) * 2)
        listed = "".join(f'<a href="/story/{n}">{title(n)}</a>' for n in items)
        return themed(listed + anchors(f"/?order=date&page={page + 1}"))

    return Site(answer, [f"/story/{n}" for n in range(pages * 2)])


def long_pagination_without_titles():
    return long_pagination(lambda n: f"Story {n}")


def listing_that_repeats_another():
    """The front page lists the latest hundred stories, and only the listing reaches the rest."""

    def answer(path):
        name, query = _split(path)
        if name.startswith("/story/"):
            return themed(prose(name, 30))
        page = int(query.get("page", -1))
        items = range(100) if name == "/" else range(page * 2, page * 2 + 2)
        listed = "".join(f'<a href="/story/{n}">{prose(n, 4)}</a>' for n in items)
        return themed(listed + anchors(f"/all?kind=news&page={page + 1}") * (page < 74))

    return Site(answer, [f"/story/{n}" for n in range(150)])


def ids_like_tokens():
    """Most links of a page have its id, and most of those pages say the same for every id."""
    ids, tabs = [token(n) for n in range(60)], ["text", "share", "cite", "notes"]
    noted = ids[7::9]

    def answer(path):
        _, query = _split(path)
        if not query:
            return themed(anchors(*(f"/doc?tab=share&s={each}" for each in ids)))
        has_text = query["tab"] == "text" or (query["tab"] == "notes" and query["s"] in noted)
        links = anchors(*(f"/doc?tab={tab}&s={query['s']}" for tab in tabs))
        return themed(f"<p>{prose(path) * has_text}</p>{links}")

    content = [f"/doc?tab=text&s={each}" for each in ids]
    return Site(answer, content + [f"/doc?tab=notes&s={each}" for each in noted])


def numbered_pages_without_text():
    def answer(path):
        n = int(path[3:] or 0)
        return f"<p>Page {n}</p>" + anchors(
            *(f"/p/{k}" for k in (2 * n + 1, 2 * n + 2) if k < 1000)
        )

    return Site(answer, [f"/p/{n}" for n in range(1, 1000)])


def calendar_beside_static_pages():
    inner, pages = calendar(), [f"/about/{word}" for word in WORDS[:200]]

    def answer(path):
        if path == "/":
            return themed(anchors(*pages, "/events"))
        return themed(prose(path)) if path in pages else inner.answer(path.replace("events", ""))

    return Site(answer, pages + inner.content)


def _indexed(url, label, main):
    """Three hundred pages, which an index lists fifty at a time."""
    numbers = {url(n): n for n in range(300)}

    def answer(path):
        if path in numbers:
            return themed(main(numbers[path]))
        start = int(_split(path)[1].get("start", 0))
        listed = "".join(f'<a href="{url(n)}">{label(n)}</a>' for n in range(start, start + 50))
        return themed(listed + anchors(f"/?start={start + 50}") * (start < 250))

    return Site(answer, list(numbers))


def posts_that_listings_show_whole():
    def post(n):
        return f"<h1>{prose(n, 3)}</h1><p>{prose(-n - 1)}</p>"

    return _indexed(lambda n: f"/2024/{n % 12 + 1}/{prose(n, 3).replace(' ', '-')}/", post, post)


def records_that_differ_in_a_number():
    return _indexed("/part?lang=en&no={}".format, "Part {}".format, lambda n: f"{n * 7} in stock")
