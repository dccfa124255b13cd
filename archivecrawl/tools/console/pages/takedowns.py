"""The take-downs of a job: making one, undoing it, erasing its captures, and the audit log."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import captures_among
from archivecrawl.job.archive.takedowns import Event, UrlSet, takedowns_of
from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.refusals import FieldError, about
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.takedown import withhold
from archivecrawl.tools.takedown.erase import erase, finish_erase
from archivecrawl.tools.takedown.text import outcome

routes = Routes()

_EVENTS_SHOWN = 500


@routes.get("/jobs/{job}/takedowns")
def show(request: PageRequest) -> web.Response:
    folder = request.job.folder
    takedowns = takedowns_of(folder)
    return request.render(
        "job/takedowns.html",
        errors=request.errors,
        standing=takedowns.withheld.events[::-1],
        events=takedowns.events[::-1][:_EVENTS_SHOWN],
        is_interrupted=folder.erase_file.exists() and not request.job.launcher.is_alive(),
        log=folder.takedowns_file,
        max_reason=withhold.MAX_REASON,
    )


@routes.post("/jobs/{job}/takedowns", form_page=show)
def take_down(request: PageRequest) -> web.Response:
    with about("url"):
        asked = _asked(request)
    if not asked.reason:
        raise FieldError({"reason": "Say why, for the audit log."})
    return _done(request, withhold.take_down(request.job.folder, asked))


@routes.post("/jobs/{job}/takedowns/undo")
def undo(request: PageRequest) -> web.Response:
    return _done(request, withhold.undo(request.job.folder, _asked(request)))


@routes.get("/jobs/{job}/takedowns/erase")
def confirm_erase(request: PageRequest) -> web.Response:
    folder, takedown = request.job.folder, _standing(request)
    event = withhold.concerning(folder, takedown, captures_among(folder, UrlSet([takedown])))
    return request.render("job/erase.html", errors=request.errors, event=event)


@routes.post("/jobs/{job}/takedowns/erase", form_page=confirm_erase)
def erase_captures(request: PageRequest) -> web.Response:
    _standing(request)
    if request.text("name").strip() != request.job.folder.name:
        raise FieldError({"name": "That is not the job's name. Nothing was erased."})
    return _done(request, erase(request.job.folder, _asked(request)))


@routes.post("/jobs/{job}/takedowns/finish")
def finish(request: PageRequest) -> web.Response:
    if not (event := finish_erase(request.job.folder)):
        raise JobError("No erase is left to finish.")
    return _done(request, event)


def _asked(request: PageRequest) -> Event:
    url, prefix, reason = map(request.text, ("url", "prefix", "reason"))
    return withhold.request_for(url, prefix=bool(prefix), reason=reason, by="console")


def _standing(request: PageRequest) -> Event:
    if not (takedown := withhold.standing(request.job.folder, _asked(request))):
        raise NoSuchThing("This job has no such take-down.")
    return takedown


def _done(request: PageRequest, event: Event) -> web.Response:
    folder = request.job.folder
    notice, kind = "\n".join(outcome(folder, event)), "warning" if event.unreached else "good"
    return request.go(job_path(folder.name, "takedowns"), notice, kind)
