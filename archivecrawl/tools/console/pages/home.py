"""The Console page: what is running, what is waiting, and what has ended."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.tools.client import LIVE
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.schedule import run_to_resume, schedule_of

routes = Routes()

_ENDED_SHOWN = 10


@routes.get("/")
def show(request: PageRequest) -> web.Response:
    console = request.console
    jobs = console.jobs.statuses()
    pending = sorted((j for j in jobs if j[1].state == "pending"), key=lambda j: j[0].queued_at)
    ended = [job for job in jobs if job[1].state in ("stopped", "finished", "failed")]
    schedules = [
        (job.folder.name, schedule, run_to_resume(job.folder, status))
        for job, status in jobs
        if (schedule := schedule_of(job.folder))
    ]
    return request.render(
        "home.html",
        job_count=len(jobs),
        running=[
            (j.folder.name, s, console.rates.charts(j, s)) for j, s in jobs if s.state in LIVE
        ],
        pending=pending,
        scheduled=sorted(schedules, key=lambda named: named[1].next),
        ended=sorted(ended, key=lambda job: -job[1].updated)[:_ENDED_SHOWN],
        jobs_at_once=console.scheduler.jobs_at_once,
    )


@routes.post("/queue", form_page=show)
def set_limit(request: PageRequest) -> web.Response:
    if not (count := request.number("jobs_at_once")):
        raise JobError("The number of jobs at once must be a whole number, 1 or more.")
    request.console.scheduler.set_jobs_at_once(count)
    return request.go("/", f"Queued jobs now start while fewer than {count:,} are running.")
