"""Trades the token for a session."""

from aiohttp import web

from archivecrawl.console.security import GUARD
from archivecrawl.console.visit import Routes, Visit, own_path

routes = Routes()


@routes.get("/sign-in", name="signin")
def show(visit: Visit) -> web.Response:
    return visit.page("sign_in.html", signed_in=False, then=visit.text("then"))


@routes.post("/sign-in", name="signin")
def sign_in(visit: Visit) -> web.Response:
    guard, then = visit.request.app[GUARD], visit.text("then")
    if not guard.is_token(visit.text("token")):
        error = "That is not this console's token."
        return visit.page("sign_in.html", 401, signed_in=False, then=then, error=error)
    response = visit.go(own_path(then))
    guard.sign_in(visit.request, response)
    return response


@routes.post("/sign-out")
def sign_out(visit: Visit) -> web.Response:
    response = visit.go("/sign-in")
    visit.request.app[GUARD].sign_out(visit.request, response)
    return response
