"""A job's own page: how it is doing, its controls, its schedule and its runs."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.metadata import job_metadata
from archivecrawl.job.state.patches import read_patch_state
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.job.state.status import JobStatus
from archivecrawl.postprocess.reports.build import report_as_ended
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.tools.client import LIVE, JobClient
from archivecrawl.tools.console.jobs import ACTIONS, TEST_SECONDS, TEST_URLS, is_test
from archivecrawl.tools.console.pages.reports import VIEWS
from archivecrawl.tools.console.rendering import job_path, moment
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.schedule import (
    UNITS,
    Schedule,
    run_to_resume,
    schedule_of,
    set_schedule,
)
from archivecrawl.tools.console.seed_summary import seed_summary
from archivecrawl.tools.cxml.report import report_file
from archivecrawl.tools.limits import limit_in_the_way

routes = Routes()

_RUNS_SHOWN = 20
_LONGEST_INTERVAL = 999


@routes.get("/jobs/{job}")
def show(request: PageRequest) -> web.Response:
    job = request.job
    runs, schedule = all_runs(job.folder)[::-1], schedule_of(job.folder)
    status = job.status()
    has_ended = status.run and status.state not in (*LIVE, "pending")
    report = report_as_ended(Run(job.folder, status.run), most_rows=0) if has_ended else None
    return request.render(
        "job/overview.html",
        charts=request.console.rates.charts(job, status),
        report=report,
        headline=report and headline(report),
        views=VIEWS,
        runs=runs if request.text("runs") == "all" else runs[:_RUNS_SHOWN],
        run_count=len(runs),
        patch=read_patch_state(runs[0]) if runs else None,
        seeds=None if request.is_refresh else seed_summary(job.folder),
        metadata={} if request.is_refresh else _metadata(job),
        obstacle=_obstacle(job, status),
        schedule=schedule,
        unfinished=run_to_resume(job.folder, status),
        first=schedule and time.strftime("%Y-%m-%dT%H:%M", time.gmtime(schedule.next)),
        units=UNITS,
        is_test=is_test(job.folder),
        is_imported=report_file(job.folder).exists(),
        test_limits=(TEST_URLS, TEST_SECONDS),
    )


def _metadata(job: JobClient) -> dict[str, tuple[str, ...]]:
    with suppress(JobError):  # the Settings page says what is wrong
        return job_metadata(job.folder).values()
    return {}


def _obstacle(job: JobClient, status: JobStatus) -> str:
    with suppress(JobError):  # the Settings page says what is wrong
        if status.state == "finished" and job.has_more(status):
            return limit_in_the_way(job.run, status)
    return ""


@routes.post(f"/jobs/{{job}}/{{action:{'|'.join(ACTIONS)}}}")
def control(request: PageRequest) -> web.Response:
    ACTIONS[request.http.match_info["action"]](request.job)
    return request.go_back()


@routes.post("/jobs/{job}/start-afresh")
def start_afresh(request: PageRequest) -> web.Response:
    request.job.start(new=True)
    return request.go_to_job()


@routes.post("/jobs/{job}/test")
def start_test(request: PageRequest) -> web.Response:
    return request.go(job_path(request.console.jobs.start_test(request.job).folder.name))


@routes.post("/jobs/{job}/schedule", form_page=show)
def schedule(request: PageRequest) -> web.Response:
    if request.text("off"):
        set_schedule(request.job.folder, None)
        return request.go_to_job(notice="The job no longer repeats.")
    count, unit = request.number("every"), UNITS.get(request.text("unit"))
    if not count or not unit or count > _LONGEST_INTERVAL:
        raise JobError(f"Repeat every 1 to {_LONGEST_INTERVAL} hours, days or weeks.")
    first = time.time()
    if typed := request.text("first"):
        try:
            first = datetime.strptime(typed, "%Y-%m-%dT%H:%M").replace(tzinfo=UTC).timestamp()
        except ValueError:
            raise JobError(f"{typed[:50]!r} is not a time such as 2030-01-31T22:00.") from None
    folder, wanted = request.job.folder, Schedule(count * unit, first)
    if typed and first <= (now := time.time()) and schedule_of(folder):
        # The page was left open past the start that it shows, and that start has been made.
        wanted = wanted.after(now)
    set_schedule(folder, wanted)
    when = "now" if wanted.next <= time.time() else f"at {moment(wanted.next)}"
    return request.go_to_job(notice=f"Scheduled. It starts {when}, if the console is running.")


@routes.get("/jobs/{job}/delete")
def confirm_deletion(request: PageRequest, error: str = "") -> web.Response:
    folder = request.job.folder
    sizes = [path.lstat().st_size for path in folder.warcs.glob("*.warc*")]
    return request.render(
        "job/delete.html",
        400 if error else 200,
        folder=folder.path,
        warc_sizes=sizes,
        run_count=len(all_runs(folder)),
        error=error,
    )


@routes.post("/jobs/{job}/delete")
def delete(request: PageRequest) -> web.Response:
    name = request.job.folder.name
    if request.text("name").strip() != name:
        return confirm_deletion(request, "That is not the job's name. Nothing was deleted.")
    request.console.jobs.delete(request.job)
    return request.go("/jobs", f"Deleted {name}.")
