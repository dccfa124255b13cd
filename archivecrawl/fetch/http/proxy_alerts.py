"""Tells the operator of a proxy's fault, which fails every URL behind it."""

from scrapy.crawler import Crawler

from archivecrawl.common.recent import RecentSet
from archivecrawl.fetch.http.failures import ProxyUnusable, TunnelRefused
from archivecrawl.fetch.http.route import Proxy
from archivecrawl.runtime.component import Shared
from archivecrawl.runtime.context import CrawlContext


class ProxyAlerts(Shared):
    """Raises one alert for each proxy and fault, whichever scheme's handler met it."""

    def __init__(self, crawler: Crawler) -> None:
        self._alert = CrawlContext.of(crawler).control.alert
        self._reported = RecentSet(1000)

    def connect_failed(self, proxy: Proxy, cause: BaseException | None) -> None:
        if isinstance(cause, TunnelRefused) and cause.status == 407:
            cause = ProxyUnusable.for_password()
        if isinstance(cause, ProxyUnusable):
            name, port, _ = proxy.endpoint
            alert = f"The proxy at {name}, port {port}, {cause.trouble}. Check fetch.proxy."
            if self._reported.add(alert):
                self._alert(alert)
