"""Connections as a project's TLS and DNS settings would have them."""

import asyncio
import os
import socket
import ssl
import warnings
from collections.abc import Sequence
from functools import cached_property

from aiohappyeyeballs import AddrInfoType
from scrapy.settings import Settings
from scrapy.utils.datatypes import LocalCache

from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.route import Endpoint

TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}
_OP_LEGACY_SERVER_CONNECT = 0x4


class ProjectConnector(Connector):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._caches = settings.getbool("DNSCACHE_ENABLED")
        self._cache: LocalCache[Endpoint, Sequence[AddrInfoType]] = LocalCache(
            settings.getint("DNSCACHE_SIZE")
        )

    async def look_up(self, endpoint: Endpoint) -> Sequence[AddrInfoType]:
        if endpoint in self._cache:
            return self._cache[endpoint]
        try:
            async with asyncio.timeout(self._settings.getfloat("DNS_TIMEOUT")):
                places = await super().look_up(endpoint)
        except TimeoutError:
            raise socket.gaierror(socket.EAI_AGAIN, "The lookup timed out") from None
        if self._caches:
            self._cache[endpoint] = places
        return places

    @cached_property
    def tls(self) -> ssl.SSLContext:
        settings = self._settings
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
            context.load_default_certs()
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if oldest := settings["DOWNLOAD_TLS_MIN_VERSION"]:
                context.minimum_version = TLS_VERSIONS[oldest]
            if newest := settings["DOWNLOAD_TLS_MAX_VERSION"]:
                context.maximum_version = TLS_VERSIONS[newest]
        if ciphers := settings["DOWNLOADER_CLIENT_TLS_CIPHERS"]:
            context.set_ciphers(ciphers)
        if key_log := os.environ.get("SSLKEYLOGFILE"):
            context.keylog_filename = key_log
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.set_alpn_protocols(["http/1.1"])
        return context
