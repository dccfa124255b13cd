"""Turns whatever went wrong into a page, or for the APIs into JSON or XML."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from archivecrawl.common.errors import JobError
from archivecrawl.tools.console.engine.formats import rendered
from archivecrawl.tools.console.jobs import NoSuchThing, Unsupported
from archivecrawl.tools.console.rendering import render
from archivecrawl.tools.console.security import AUTHENTICATOR, MAX_REQUEST, is_api, is_engine
from archivecrawl.tools.launcher import WrongState

logger = logging.getLogger(__name__)

_KEPT_HEADERS = ("Allow", "Retry-After", "WWW-Authenticate")
_STATUSES = {Unsupported: 403, NoSuchThing: 404, WrongState: 409, OSError: 500}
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
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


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
        response = web.json_response(refusal, status=status)
    elif is_engine(request):
        response = rendered(request, "refusal", refusal, status)
    else:
        signed_in = request.app[AUTHENTICATOR].session(request) is not None
        response = render("error.html", status, message=message, code=status, signed_in=signed_in)
    response.headers.update(headers)
    return response
