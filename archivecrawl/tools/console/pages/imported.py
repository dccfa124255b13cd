"""What became of each bean of the Heritrix job that a job was imported from."""

from aiohttp import web

from archivecrawl.job.job import load_job
from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.seed_summary import seed_summary
from archivecrawl.tools.cxml.report import read_report

routes = Routes()


@routes.get("/jobs/{job}/import")
def show(request: PageRequest) -> web.Response:
    folder = request.job.folder
    if not (report := read_report(folder)):
        raise NoSuchThing(f"{folder.name} was not imported from Heritrix.")
    return request.render(
        "job/imported.html",
        report=report,
        untranslated=load_job(folder.path).config.untranslated,
        seeds=seed_summary(folder),
    )
