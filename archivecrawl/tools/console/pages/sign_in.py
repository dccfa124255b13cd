"""Trades the token for a session."""

from aiohttp import web

from archivecrawl.tools.console.request import Routes, Visit, own_path
from archivecrawl.tools.console.security import GUARD

routes = Routes()


@routes.get("/sign-in", name="signin")
def show(visit: Visit) -> web.Response:
    return visit.page("sign_in.html", signed_in=False, then=visit.text("then"))


async def sign_in(request: web.Request) -> web.Response:
    """Runs on the event loop, so that guesses which wait their turn hold no page's thread."""
    visit = await Visit.of(request)
    guard, then = request.app[GUARD], visit.text("then")
    if not await guard.is_token(visit.text("token"), request):
        error = "That is not this console's token."
        return visit.page("sign_in.html", 401, signed_in=False, then=then, error=error)
    response = visit.go(own_path(then))
    guard.sign_in(request, response)
    return response


routes.append(web.post("/sign-in", sign_in, name="signin"))


@routes.post("/sign-out")
def sign_out(visit: Visit) -> web.Response:
    response = visit.go("/sign-in")
    visit.request.app[GUARD].sign_out(visit.request, response)
    return response
