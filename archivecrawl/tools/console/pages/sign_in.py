"""Trades the token for a session."""

from aiohttp import web

from archivecrawl.tools.console.request import PageRequest, Routes, own_path
from archivecrawl.tools.console.security import AUTHENTICATOR

routes = Routes()


@routes.get("/sign-in", name="signin")
def show(request: PageRequest) -> web.Response:
    return request.render("sign_in.html", signed_in=False, then=request.text("then"))


async def sign_in(http: web.Request) -> web.Response:
    """Runs on the event loop, so that throttled guesses take up no page's thread."""
    request = await PageRequest.of(http)
    authenticator, then = http.app[AUTHENTICATOR], request.text("then")
    if not await authenticator.is_token(request.text("token"), http):
        error = "That is not this console's token."
        return request.render("sign_in.html", 401, signed_in=False, then=then, error=error)
    response = request.go(own_path(then))
    authenticator.sign_in(http, response)
    return response


routes.append(web.post("/sign-in", sign_in, name="signin"))


@routes.get("/signed-in")
def confirm_session(request: PageRequest) -> web.Response:
    """forms.js asks before it sends a form, which a redirect to the sign-in page would lose."""
    return web.Response(status=204)


@routes.post("/sign-out")
def sign_out(request: PageRequest) -> web.Response:
    response = request.go("/sign-in")
    request.http.app[AUTHENTICATOR].sign_out(request.http, response)
    return response
