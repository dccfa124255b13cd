"""Passes the browser's requests for archived content to pywb, if they have a valid key."""

import re
from contextlib import suppress
from functools import cached_property

from aiohttp import ClientError, ClientSession, ClientTimeout, DummyCookieJar, web
from aiohttp.typedefs import Handler
from yarl import URL

from archivecrawl.common.errors import JobError
from archivecrawl.tools.replay import headers
from archivecrawl.tools.replay.grants import ROOT, Grant
from archivecrawl.tools.replay.processes import PywbProcesses
from archivecrawl.tools.replay.viewer import to_viewer

#: A capture's path: its time, pywb's modifier such as `mp_`, and its URL.
_CAPTURE = re.compile(r"/web/(?:(?=[\da-z])(\d*)([a-z]+_)?/)?(.*)", re.DOTALL)
_MAX_HEADER = 1 << 20
_MAX_GRANTS = 1000


class Gateway:
    """Answers everything below `ROOT`."""

    def __init__(self) -> None:
        self.pywbs = PywbProcesses()
        self._grants: dict[str, Grant] = {}

    def attach(self, app: web.Application) -> None:
        """Takes replay's requests ahead of the application's own middlewares."""

        @web.middleware
        async def replay(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await (self._answer if request.raw_path.startswith(ROOT) else handler)(request)

        app[GATEWAY] = self
        app.middlewares.insert(0, replay)
        app.on_cleanup.append(self._close)

    def admit(self, grant: Grant) -> None:
        if len(self._grants) >= _MAX_GRANTS:
            del self._grants[next(iter(self._grants))]
        self._grants[grant.key] = grant

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        key, _, rest = request.raw_path.removeprefix(ROOT).partition("/")
        grant, path = self._grants.get(key), f"/{rest}"
        if not (grant and grant.is_valid()):
            return web.Response(status=403, text="This replay has ended. Open it again.")
        confinement = headers.confinement(grant, request.host)
        if "Service-Worker" in request.headers:
            # A service worker could answer with pages that have no policy.
            return web.Response(status=403, text="Replay runs no service workers.")
        if method := request.headers.get("Access-Control-Request-Method"):
            names = request.headers.get("Access-Control-Request-Headers", "")
            allowed = {
                "Access-Control-Allow-Methods": method,
                "Access-Control-Allow-Headers": names,
            }
            return web.Response(status=204, headers=confinement | allowed)
        if capture := _CAPTURE.fullmatch(path):
            timestamp, modifier, url = capture.groups("")
            destination = request.headers.get("Sec-Fetch-Dest")
            # Only the viewer's frame keeps a page from navigating to the live web.
            if destination == "document" or not (destination or modifier):
                return to_viewer(request, grant, url, timestamp)
            if not modifier:
                location = {"Location": grant.capture_path(url, timestamp)}
                return web.Response(status=307, headers=confinement | location)
            if (destination, request.headers.get("Sec-Fetch-Mode")) == ("script", "cors"):
                # pywb's rewriting makes an ES module a syntax error, so it is given as it is.
                path = f"/web/{timestamp}id_/{url}"
        elif not path.startswith("/static/"):
            return web.Response(status=404, headers=confinement)
        try:
            return await self._forward(request, grant, path)
        except JobError as error:
            return web.Response(status=503, text=str(error), headers=confinement)
        except (ClientError, ValueError):
            return web.Response(status=502, text="pywb cannot replay this.", headers=confinement)

    async def _forward(self, request: web.Request, grant: Grant, path: str) -> web.StreamResponse:
        async with self._client.request(
            request.method,
            URL(await self.pywbs.url_for(grant.folder) + path, encoded=True),
            headers=headers.to_pywb(request.headers, grant, is_secure=request.secure),
            data=await request.read() or None,
            allow_redirects=False,
        ) as replayed:
            passed = list(headers.from_pywb(replayed.headers.items(), grant, request.host))
            response = web.StreamResponse(status=replayed.status, headers=passed)
            response.headers.update(headers.confinement(grant, request.host))
            if replayed.content_type == "application/pdf":
                # Browsers show no PDF in a sandbox.
                response.headers["Content-Disposition"] = "attachment"
            if path.startswith("/static/"):
                response.headers["Cache-Control"] = "private, max-age=3600"
            # The browser may leave, and a truncated capture is shorter than it says.
            response.force_close()
            with suppress(ClientError, ConnectionError):
                await response.prepare(request)
                async for chunk in replayed.content.iter_any():
                    await response.write(chunk)
            return response

    @cached_property
    def _client(self) -> ClientSession:
        return ClientSession(
            auto_decompress=False,
            cookie_jar=DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding", "Content-Type"),
            timeout=ClientTimeout(sock_read=120),
            max_line_size=_MAX_HEADER,
            max_field_size=_MAX_HEADER,
        )

    async def _close(self, app: web.Application) -> None:
        await self._client.close()
        await self.pywbs.close()


GATEWAY = web.AppKey("gateway", Gateway)
