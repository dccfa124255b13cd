"""Turns whatever went wrong into a page, or for the API into JSON."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from archivecrawl.common.errors import JobError
from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.rendering import render
from archivecrawl.tools.console.security import AUTHENTICATOR, MAX_REQUEST, is_api
from archivecrawl.tools.launcher import WrongState

logger = logging.getLogger(__name__)

_KEPT_HEADERS = ("Allow", "Retry-After", "WWW-Authenticate")
_WORDS = {
    404: "There is nothing at this address.",
    405: "This address does not take that method.",
    413: f"The request is too large. The most is {MAX_REQUEST // 10**6} MB.",
}
#: The codes of the errors that are no `JobError`, by their status.
HTTP_CODES = {
    400: "invalid",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    413: "too_large",
    429: "too_many_attempts",
    500: "server_error",
}


def status_for(error: JobError | OSError) -> int:
    if isinstance(error, OSError):
        return 500
    return 404 if isinstance(error, NoSuchThing) else 409 if isinstance(error, WrongState) else 400


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    headers, code = {}, ""
    try:
        return await handler(request)
    except web.HTTPError as error:
        status, message = error.status, _WORDS.get(error.status, error.text or error.reason)
        headers = {k: v for k, v in error.headers.items() if k in _KEPT_HEADERS}
    except (JobError, OSError) as error:
        status, message = status_for(error), str(error)
        code = error.code if isinstance(error, JobError) else ""
    except web.HTTPException:
        raise
    except Exception:
        logger.exception("%s %r failed", request.method, request.path)
        status, message = 500, "The console made a mistake. Its own output has the details."
    refusal = {"error": message, "code": code or HTTP_CODES.get(status, "invalid")}
    if is_api(request):
        return web.json_response(refusal, status=status, headers=headers)
    signed_in = request.app[AUTHENTICATOR].session(request) is not None
    response = render("error.html", status, message=message, code=status, signed_in=signed_in)
    response.headers.update(headers)
    return response
