"""Finds what would make fetches fail, or give a secret away, before a crawl starts."""

from collections.abc import Iterator

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.http.route import proxy_at
from archivecrawl.fetch.http.tls import verifying_context
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import expand, expand_url, secret_headers, unset_variables


def check_fetch(job: Job) -> None:
    tables = {"fetch": job.config.fetch} | {
        f"overrides[{number}].fetch": override.fetch
        for number, override in enumerate(job.config.overrides, start=1)
    }
    problems = [
        f"{place}.{problem}" for place, table in tables.items() for problem in _problems(table, job)
    ]
    problems += [
        f"fetch.headers: {name} looks secret, and would go to every host. Move it to "
        "an [[overrides]] table that matches its site."
        for name in secret_headers(job.config.fetch.headers)
    ]
    if problems:
        raise JobError("\n".join(f"{job.folder.config_file}: {problem}" for problem in problems))


def _problems(config: FetchConfig, job: Job) -> Iterator[str]:
    texts = {
        "proxy": [config.proxy],
        "headers": list(config.headers.values()),
        "credentials": [text for each in config.credentials for text in (each.user, each.password)],
        "logins": [text for login in config.logins for text in login.fields.values()],
    }
    unset = [(key, name) for key in texts for name in unset_variables(" ".join(texts[key]))]
    for key, name in unset:
        yield f"{key}: the environment variable {name} is not set."
    if unset:
        return
    for name, value in config.headers.items():
        if not expand(value).isprintable():
            yield f"headers: {name} has a line break or another control character."
    if config.proxy:
        try:
            proxy_at(expand_url(config.proxy))
        except ValueError as error:
            yield f"proxy: {error}."
        if "@" in config.proxy and "://" not in config.proxy:
            yield "proxy: it has a password, so say how that travels: http:// (in clear) or https://."
    try:
        if config.ca_file:
            verifying_context(job.folder.path / config.ca_file)
    except JobError as error:
        yield f"ca_file: {error}"
    if config.cookie_file:
        from archivecrawl.fetch.cookies.cookie_file import read_cookie_file

        try:
            if not read_cookie_file(job.folder.path / config.cookie_file):
                yield f"cookie_file: there are no cookies in {config.cookie_file}."
        except JobError as error:
            yield f"cookie_file: {error}"
