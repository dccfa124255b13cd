"""The buttons of the Reports page that leave a URL shape, and bring it back."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.tools.client import LIVE
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.shapes import bring_back, leave

routes = Routes()


@routes.post("/jobs/{job}/shapes/{action:leave|bring-back}")
def overrule(request: PageRequest) -> web.Response:
    job, host, shape = request.job, request.text("host"), request.text("shape")
    if not (host and shape.startswith("/")):
        raise JobError("Choose one of the report's URL shapes.")
    if request.http.match_info["action"] == "leave":
        notice = leave(job, host, shape)
    else:
        notice = bring_back(job, host, shape)
        notice += "" if job.status().state in LIVE else " Resume the job to fetch them."
    write_reports(job.run)
    return request.go(job_path(job.folder.name, "reports", view="shapes"), notice)
