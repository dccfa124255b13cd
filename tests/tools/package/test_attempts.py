"""Which of a URL's captures the indexes offer for replay."""

import pytest

from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.patches import PatchState, write_patch_state
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.write.warc.index import mark_superseded

URL = "http://a.test/"
REVISITING = '[frontier]\norder = "revisit"\n[revisit]\nmin = 600'


@pytest.mark.parametrize(
    ("settings", "captures", "offered"),
    [
        ("", "302 200", "200"),
        ("", "302 404", "404"),
        ("", "302 302 301", "301"),
        ("", "503 500", "500"),
        ("", "200 503 200", "200 200"),
        ("", "200:9 200:5 503", "200:9"),
        ("", "200:9 200", "200"),
        ("", "200:9 404", "200:9 404"),
        ("", "503 patch 200", "200"),
        ("", "200:9 patch 503", "200:9"),
        ("", "503 crawl 200", "503 200"),
        (REVISITING, "302 200 302 302 503 200", "200 302 200"),
    ],
)
def test_the_best_attempt_of_each_visit(tmp_path, settings, captures, offered):
    """The captures are five minutes apart, each in its own WARC. A part has its length.

    The words "patch" and "crawl" begin a new run.
    """
    folder = JobFolder(tmp_path)
    for path in (folder.state, folder.indexes, folder.runs / "20260101000000"):
        path.mkdir(parents=True)
    (folder.runs / "20260101000000/settings.toml").write_text(settings)
    for number, capture in enumerate(captures.split()):
        (status, _, length), time = capture.partition(":"), f"2026010100{number * 5:02}00"
        if not status.isdigit():
            (run := Run(folder, time)).path.mkdir()
            if status == "patch":
                write_patch_state(run, PatchState("20260101000000", with_browser=False))
            continue
        name = f"job-{time}000-{number:05}"
        entry = IndexEntry(URL, "", status, "", length or "1", "0", f"{name}.warc.gz")
        entry.truncated, entry.timestamp = length and "disconnect", time
        (folder.indexes / f"{name}.cdxj").write_text(entry.line() + "\n")

    mark_superseded(folder, since=all_runs(folder)[-1].id)

    entries = captures_of(folder, URL)
    assert len(entries) == sum(each[0].isdigit() for each in captures.split())
    kept = [e.status + (e.truncated and f":{e.length}") for e in entries if not e.superseded]
    assert " ".join(kept) == offered
