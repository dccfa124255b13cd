"""Trades the token for a session."""

from aiohttp import web

from archivecrawl.tools.console.request import PageRequest, Routes, own_path
from archivecrawl.tools.console.security import AUTHENTICATOR

routes = Routes()


@routes.get("/sign-in", name="signin")
def show(page_request: PageRequest) -> web.Response:
    return page_request.page("sign_in.html", signed_in=False, then=page_request.text("then"))


async def sign_in(request: web.Request) -> web.Response:
    """Runs on the event loop, so that guesses which wait their turn hold no page's thread."""
    page_request = await PageRequest.of(request)
    authenticator, then = request.app[AUTHENTICATOR], page_request.text("then")
    if not await authenticator.is_token(page_request.text("token"), request):
        error = "That is not this console's token."
        return page_request.page("sign_in.html", 401, signed_in=False, then=then, error=error)
    response = page_request.go(own_path(then))
    authenticator.sign_in(request, response)
    return response


routes.append(web.post("/sign-in", sign_in, name="signin"))


@routes.post("/sign-out")
def sign_out(page_request: PageRequest) -> web.Response:
    response = page_request.go("/sign-in")
    page_request.request.app[AUTHENTICATOR].sign_out(page_request.request, response)
    return response
