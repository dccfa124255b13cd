"""The sites that the benchmarks crawl. Each is a context that gives its seeds."""

import random
from contextlib import contextmanager
from string import ascii_lowercase

from archivecrawl.items import Entry, Hop, Link
from tests.support.needs import free_port
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS, nginx, static_server

_PAGE_SIZE = 21_000
_LINKS = 50
_LINKS_TO_OTHER_HOSTS = 5


@contextmanager
def _static_site(root, directory):
    port = free_port()
    with nginx(directory / "nginx", static_server(root, port), port):
        yield [f"http://127.0.0.1:{port}/"]


def python_docs(directory):
    return _static_site(PYTHON_DOCS, directory)


def postgresql_docs(directory):
    return _static_site(POSTGRESQL_DOCS, directory)


@contextmanager
def synthetic_web(directory, hosts=40, pages=500, scheme="http", directives=""):
    """Hosts on addresses of their own, with 21 kB pages of 50 links each. No two are alike."""
    port = free_port()
    addresses = [f"127.0.{n // 250}.{n % 250 + 1}" for n in range(hosts)]
    origins = [f"{scheme}://{address}:{port}" for address in addresses]
    chance = random.Random(0)
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(2, 10))) for _ in range(5000)]
    root = directory / f"web-{port}"
    for address in addresses:
        (root / address / "pages").mkdir(parents=True)
        for number in range(pages):
            text = _page(number, pages, origins, words, chance)
            (root / address / _path(number).lstrip("/")).write_text(text)
    tls = " ssl" if scheme == "https" else ""
    listens = "".join(f"listen {address}:{port}{tls};" for address in addresses)
    server = f"server {{ {listens} root {root}/$server_addr; {directives} }}"
    with nginx(directory / f"nginx-{port}", server, port):
        yield [origin + _path(0) for origin in origins]


def articles(host, numbers):
    """Frontier entries with URLs of a usual length."""
    seed = Entry.for_seed(f"https://www.site-{host}.test/")
    urls = (f"{seed.url}news/2026/article-{number}.html" for number in numbers)
    return [seed.follow(Link(url, Hop.LINK, "a/@href")) for url in urls]


def _path(number):
    return f"/pages/{number}.html"


def _page(number, pages, origins, words, chance):
    # The first links make a tree, so that every page can be reached.
    links = [_path(child % pages) for child in range(number * 5 + 1, number * 5 + 6)]
    links += [
        chance.choice(origins) + _path(chance.randrange(pages))
        for _ in range(_LINKS_TO_OTHER_HOSTS)
    ]
    links += [_path(chance.randrange(pages)) for _ in range(_LINKS - len(links))]
    count = (_PAGE_SIZE // _LINKS - 45) // 7
    body = "".join(
        f'<p>{" ".join(chance.choices(words, k=count))} <a href="{link}">more</a></p>\n'
        for link in links
    )
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>Page {number}</title>\n{body}'
