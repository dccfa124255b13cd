"""How sites are reached: headers, proxies, credentials and cookies."""

from urllib.parse import quote

from archivecrawl.common.urls import origin, resolve
from archivecrawl.tools.cxml.classes import known_class
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

_HTTP_CREDENTIALS = ("HttpAuthenticationCredential", "Rfc2617Credential")
_FORM_CREDENTIAL = "HtmlFormCredential"


def headers_and_proxy(t: Translation, bean: Bean) -> None:
    with t.attempt(bean, "acceptHeaders", blocks=False):
        for line in t.texts(bean, "acceptHeaders"):
            name, colon, value = map(str.strip, line.partition(":"))
            if not colon:
                raise Untranslatable("one of them is no header, since it has no colon")
            is_encoding = name.lower() == "accept-encoding"
            key = "fetch.accept_encoding" if is_encoding else f"fetch.headers.{name}"
            t.put_from(bean, "acceptHeaders", key, value)
    # Without its proxy, the crawl would reach sites directly.
    for kind, scheme in (("http", "http"), ("socks", "socks5h")):
        with t.attempt(bean, f"{kind}ProxyHost"):
            host, port, user, password = (
                t.text(bean, f"{kind}Proxy{part}") for part in ("Host", "Port", "User", "Password")
            )
            if host := host.strip():
                login = f"{quote(user, safe='${}')}:{quote(password, safe='${}')}@" if user else ""
                address = f"{host}:{port.strip()}" if port.strip(" 0") else host
                t.put_from(bean, f"{kind}ProxyHost", "fetch.proxy", f"{scheme}://{login}{address}")


def credential_store(t: Translation, store: Bean) -> None:
    with t.attempt(store, "credentials", blocks=False):
        for value in t.table(store, "credentials").values():
            bean = t.as_kind(value, Bean)
            with t.attempt(bean, blocks=False):
                if not (name := known_class(t, bean, [*_HTTP_CREDENTIALS, _FORM_CREDENTIAL])):
                    raise Untranslatable("this kind of credential is unknown")
                (_form_login if name == _FORM_CREDENTIAL else _http_credential)(t, bean)


def cookie_store(t: Translation, bean: Bean) -> None:
    with t.attempt(bean, "cookiesLoadFile", blocks=False):
        if cookies := t.content(bean, "cookiesLoadFile"):
            name = t.source.attach("cookies", cookies)
            t.put_from(bean, "cookiesLoadFile", "fetch.cookie_file", name)


def _http_credential(t: Translation, bean: Bean) -> None:
    user, password = t.text(bean, "login"), t.text(bean, "password")
    tables = [{"site": site, "user": user, "password": password} for site in _sites(t, bean)]
    t.put_from(bean, "", "fetch.credentials", [*t.settings.get("fetch.credentials", ()), *tables])
    if t.value(bean, "realm"):
        t.note(bean, "realm", Outcome.NOT_NEEDED, "a credential answers every realm of its site")


def _form_login(t: Translation, bean: Bean) -> None:
    sites = _sites(t, bean)
    url = resolve(t.text(bean, "loginUri").strip(), sites[-1]) or ""
    fields = {name: t.as_kind(item, str) for name, item in t.table(bean, "formItems").items()}
    site = next((site for site in sites if site == f"{origin(url)}/"), sites[0])
    login = {"url": url, "site": site, "fields": fields}
    t.put_from(bean, "", "fetch.logins", [*t.settings.get("fetch.logins", ()), login])
    if t.value(bean, "httpMethod"):
        t.note(bean, "httpMethod", Outcome.NOT_NEEDED, "the form's own method is used")


def _sites(t: Translation, bean: Bean) -> list[str]:
    """Heritrix names a site by host and port alone. Port 443 is taken for https only."""
    domain = t.text(bean, "domain").strip()
    schemes = ("https",) if domain.endswith(":443") else ("https", "http")
    sites = [resolve(f"{scheme}://{domain.removesuffix(':80')}/") or "" for scheme in schemes]
    if not domain or "/" in domain or not all(sites):
        raise Untranslatable("its domain is not a host's name")
    return sites
