"""The console never shows `notify.urls`, and never loses them."""

import json

import pytest

from archivecrawl.job.job import load_job
from archivecrawl.tools.console.hidden_urls import hide_urls, reveal_urls

SEED = 'seeds = ["http://site.test/"]\n'


@pytest.mark.parametrize(
    "text",
    [
        SEED + '[notify]\nurls = ["json://a/hunter2", \'mailto://u:hunter2"@b\']',
        SEED + "[ Notify ]\r\nURLS = [\r\n  'json://a/hunter2', # it's json://b/hunter2\r\n]",
        'notify.urls = [\n"json://a/?key=hunter2"\n]\n' + SEED,
        'notify = { urls = "json://u:it\'s hunter2@a" }\n' + SEED,
        SEED + '["notify"]\nurls = ["""json://a/hunter2""", "${HOOK}"]\n[scope]',
        SEED + '# [notify]\n# urls = ["json://a/hunter2"]',
        SEED + '[notify]\nurls = ["json://a/hunter2',
    ],
)
def test_any_spelling_is_hidden_and_put_back(text):
    shown = hide_urls(text)
    assert "hunter2" not in shown
    assert SEED in shown
    assert reveal_urls(shown, text) == text


def test_no_page_or_api_shows_them_and_a_save_keeps_them(console):
    job, urls = console.create("told"), ["json://127.0.0.1:1/hunter2", "json://127.0.0.1:1/b"]
    text = f"[notify]\nurls = {json.dumps(urls)}\n"
    (job / "job.toml").write_text(f'profile = "ours"\n{text}[metadata]\ntitle = "<b>Told</b>"')
    (console.jobs / "profiles/ours.toml").write_text(text)
    editor, config = "/jobs/told/settings/text", "/api/jobs/told/config"
    paths = ["/jobs/told", "/jobs/told/settings", editor, config, "/new?from=job:told"]
    for path in (*paths, "/profiles/ours", "/engine/job/told/jobdir/job.toml"):
        answer = console.get(path)
        assert (answer.status, b"hunter2" in answer.body) == (200, False), path
    assert "title<b>Told</b>" in console.get("/jobs/told").text

    body = json.dumps(console.get(config).json)
    assert console.send("PUT", config, body, Authorization=f"Bearer {console.token}").status == 200
    assert console.submit("/profiles/ours", console.form("/profiles/ours")).status == 303
    assert (console.jobs / "profiles/ours.toml").read_text() == text
    form = console.form(editor)
    form["text"] = form["text"].replace(', "json://***2"', "")
    assert console.submit(editor, form | {"even_so": "yes"}).status == 303
    assert load_job(job).config.notify.urls == (urls[0],)
