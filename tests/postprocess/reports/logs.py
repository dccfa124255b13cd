"""Runs made of logs alone, for the cases that a crawl would take long to produce."""

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus, status_file, write_status

SEED = "http://a.test/"
START = 1_800_000_000


def line(url, status=200, hops="L", *, via=SEED, size=100, mime="text/html", words="-", **more):
    when, seed = log_time(START + more.get("at", 0)), more.get("seed", SEED if hops else url)
    url = url if ":" in url else SEED + url
    size, via = size if status > 0 else "-", via if hops else "-"
    rest = f"{mime} #001 - {more.get('digest', '-')} {seed} {words}"
    return f"{when} {status:5} {size:>10} {url} {hops or '-'} {via} {rest}\n"


def rejection(url, hops, rule, via=SEED):
    return f"{log_time(START)} {url} {hops} {via} {rule}\n"


def make_run(path, crawl, scope=(), *, seeds=(SEED,), name="20270115080000", **status):
    run = Run(JobFolder(path), name)
    run.path.mkdir(parents=True)
    run.add_seeds(seeds)
    for log, lines in {"crawl": crawl, "scope": scope}.items():
        with run.log_file(log).open("w") as file:
            file.writelines(lines)
    status_file(run.folder).parent.mkdir(parents=True, exist_ok=True)
    write_status(status_file(run.folder), JobStatus(run=name, **{"state": "finished"} | status))
    return run
