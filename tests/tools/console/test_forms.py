"""A form loses nothing that was typed or chosen, and saves nothing that cannot work."""

import json
import time
import tomllib

import pytest

from archivecrawl.job.job import load_job
from archivecrawl.tools.console.documents import with_values


def seeds_of(console, name):
    return list(load_job(console.jobs / name).seeds(pytest.fail))


def write_profile(console, name, text):
    (console.jobs / "profiles").mkdir(exist_ok=True)
    (console.jobs / f"profiles/{name}.toml").write_text(text)


def test_a_chosen_file_outlasts_mistakes_elsewhere_in_a_new_job(console):
    console.create("original", "http://original.test/")
    fields = {"from": "job:original", "name": "original"}
    refused = console.upload("/new", "my list.txt", b"a.test\nb.test", fields)
    assert "Use my list.txt" in refused.text
    assert refused.css("[aria-invalid]").attrib["name"] == "name"
    again = console.submit("/new", refused.form("/new") | {"name": "no good"})

    overview = console.press("/new", again.form("/new") | {"name": "second"})

    assert seeds_of(console, "second") == ["http://a.test/", "http://b.test/"]
    assert overview.css("#seeds h2::text").get() == "2 seeds"
    assert overview.css("#seeds li a::text").getall() == seeds_of(console, "second")


def test_a_file_is_kept_under_seeds_and_adds_each_seed_once(console):
    path = f"/jobs/{console.create('twice').name}/seeds"
    refused = console.upload(path, "l.txt", b"a.test", console.form(path) | {"seeds": "mailto:a@b"})
    console.submit(path, refused.form(path) | {"seeds": "b.test"})
    assert seeds_of(console, "twice") == ["http://b.test/", "http://a.test/"]
    console.upload(path, "l.txt", b"http://a.test/\nc.test", console.form(path))
    assert seeds_of(console, "twice") == [f"http://{name}.test/" for name in "bac"]


def test_a_mistake_in_a_file_is_not_tied_to_the_editor(console):
    path = f"/jobs/{console.create('faulty-file').name}/seeds"
    refused = console.upload(path, "l.txt", b"a.test\nmailto:a@b", console.form(path))
    assert "l.txt, line 2" in refused.css("#file-problem::text").get()
    assert not refused.css(".mistakes")


def test_a_new_job_keeps_the_notes_among_its_seeds_and_needs_an_address(console):
    text = "# From the ministry\nhttp://a.test/  # by letter"
    console.submit("/new", {"name": "noted", "seeds": text})
    assert (console.jobs / "noted/seeds.txt").read_text().endswith(f"\n{text}\n")
    assert "only mark out a scope" in console.submit("/new", {"seeds": "+a.test"}).text


@pytest.mark.parametrize(
    ("path", "file", "field", "wrong"),
    [
        ("/jobs/shared/settings/text", "shared/job.toml", "text", "nonsense"),
        ("/jobs/shared/seeds", "shared/seeds.txt", "seeds", "mailto:a@b"),
        ("/profiles/shared", "profiles/shared.toml", "text", "nonsense"),
    ],
)
def test_a_mistake_does_not_hide_a_change_made_elsewhere(console, path, file, field, wrong):
    (console.jobs / "shared").mkdir(exist_ok=True)
    (console.jobs / "shared/seeds.txt").touch()
    write_profile(console, "shared", "")
    shown = console.form(path)
    (console.jobs / file).write_text("# theirs\n")
    refused = console.submit(path, shown | {field: wrong})

    warned = console.submit(path, refused.form(path) | {field: "# mine"})

    assert "changed elsewhere" in warned.text
    assert "# theirs" in warned.text
    assert (console.jobs / file).read_text() == "# theirs\n"
    console.submit(path, warned.form(path))
    assert (console.jobs / file).read_text().strip() == "# mine"


def test_two_tabs_of_settings_keep_each_others_changes(console):
    job, path = console.create("tabs"), "/jobs/tabs/settings"
    shown = console.form(path)
    console.submit(path, shown | {"limits.urls": "7", "operator.name": "Theirs"})
    refused = console.submit(path, shown | {"limits.bytes": "1.500", "operator.name": "Mine"})
    assert "no whole number of bytes" in refused.text
    assert "changed elsewhere, to Theirs" in refused.text

    saved = console.press(path, refused.form(path) | {"limits.bytes": "1.5MB"})

    config = load_job(job).config
    assert (config.limits.urls, config.limits.bytes, config.operator.name) == (7, 1500000, "Mine")
    assert "Data limit: 1.5 MB" in saved.text


def test_settings_are_kept_in_the_form_when_the_file_is_spoilt_meanwhile(console):
    job, path = console.create("spoilt"), "/jobs/spoilt/settings"
    shown = console.form(path)
    (job / "job.toml").write_text("[scope")
    refused = console.submit(path, shown | {"operator.name": "Mine"})
    assert "not valid TOML" in refused.text
    assert refused.form(path)["operator.name"] == "Mine"


LIST = """exclude = [ # ours
  # traps
  '/calender/', # endless
  "b#", 'c',  # a takedown
  '\\.iso$' # large
  # more to come
] # reviewed
"""


@pytest.mark.parametrize(
    "values", [["\\.iso$", "c", "b#", "/calender/"], ["/calendar/", "c", "c", 'a"'], [], None]
)
def test_a_list_keeps_every_comment_whatever_is_done_to_it(values):
    after = with_values(LIST, {("exclude",): values})
    assert tomllib.loads(after) == {"exclude": values or []}
    for comment in ("ours", "traps", "endless", "a takedown", "large", "more to come", "reviewed"):
        assert after.count(f"# {comment}") == 1


def test_comments_go_with_an_item_that_is_moved_or_corrected():
    after = with_values(LIST, {("exclude",): ["c", "new", "/calendar/"]})
    assert '\'c\', # a takedown\n    "new",\n    # traps\n    "/calendar/", # endless' in after
    assert "# '\\.iso$', # large" in after


def test_a_list_starts_from_the_profiles_and_says_what_it_drops(console):
    write_profile(console, "strict", "scope.exclude = ['/logout', '/cart']")
    job, path = console.create("inherits"), "/jobs/inherits/settings"
    (job / "job.toml").write_text("profile = 'strict'\n")
    shown = console.form(path)
    assert shown["scope.exclude"] == "/logout\n/cart"
    console.submit(path, shown)
    assert (job / "job.toml").read_text() == "profile = 'strict'\n"

    saved = console.press(path, shown | {"scope.exclude": ""})

    assert load_job(job).config.scope.exclude == ()
    assert "These do not apply: /logout, /cart" in saved.text


def test_settings_that_a_crawl_could_not_start_with_are_refused(console):
    job, path = console.create("unusable"), "/jobs/unusable/settings"
    before, shown = (job / "job.toml").read_text(), console.form(path)
    assert 'mean "breadth"' in console.submit(path, shown | {"frontier.order": "bredth"}).text
    wrong = {"fetch.proxy": "non sense", "fetch.cookie_file": "no.txt", "frontier.use": "no.Such"}

    refused = console.submit(path, shown | wrong)

    assert set(refused.css("[aria-invalid]::attr(name)").getall()) == wrong.keys()
    assert (job / "job.toml").read_text() == before
    assert refused.css("[name=even_so]")
    assert console.submit(path, refused.form(path) | {"even_so": "yes"}).status == 303

    text = {"text": "scope.prefix_files = ['nowhere']"}
    refused = console.submit(f"{path}/text", console.form(f"{path}/text") | text)
    assert "nowhere" in refused.css(".mistakes li::text").get()
    assert (
        "fetch.proxy"
        in console.submit(
            "/profiles/default/copy", {"name": "proxied", "text": "fetch.proxy = 'non sense'"}
        ).text
    )


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("/jobs/small/schedule", {"every": "1000", "unit": "days", "first": "2040-01-01T03:00"}),
        ("/queue", {"jobs_at_once": "0"}),
    ],
)
def test_a_small_form_that_is_refused_shows_what_was_typed(console, action, fields):
    console.post("/api/jobs", {"name": "small", "seeds": "a.test"})
    refused = console.submit(action, fields, Referer=console.url)
    assert (refused.status, refused.form(action)) == (400, fields)
    assert console.get(console.get(action).headers["Location"]).form(action)


def test_a_start_that_has_passed_does_not_start_the_job_again(console):
    schedule, path = console.create("repeats") / "state/schedule.json", "/jobs/repeats/schedule"
    console.submit(path, {"every": 1, "unit": "weeks", "first": "2040-01-01T03:00"})

    page = console.press(path, {"every": 2, "unit": "weeks", "first": "2001-01-01T03:00"})

    due = json.loads(schedule.read_text())["next"]
    assert time.time() < due <= time.time() + 14 * 86400
    assert time.strftime("It starts at %Y-%m-%d 03:00", time.gmtime(due)) in page.text
    assert console.job("repeats")["state"] == "new"


def test_a_profile_takes_a_built_ins_place_only_once_that_is_confirmed(console):
    job = console.create("dependent")
    (job / "job.toml").write_text("profile = 'iceland'")
    fields = {"name": "iceland", "text": "limits.urls = 7"}
    asked = console.submit("/profiles/own-site/copy", fields)
    assert "and so change dependent" in asked.text
    assert asked.form("/profiles/own-site")["text"] == fields["text"]
    assert load_job(job).config.limits.urls == 0

    console.submit("/profiles/own-site/copy", fields | {"replace": "iceland"})
    assert load_job(job).config.limits.urls == 7
    assert "next start of dependent" in console.press("/profiles/iceland/delete").text
    assert load_job(job).config.limits.urls == 0


def test_a_profile_is_renamed_in_all_that_uses_it_and_deleted_only_when_unused(console):
    write_profile(console, "base", "limits.urls = 3")
    write_profile(console, "derived", "profile = 'base' # ours")
    job = console.create("follower")
    (job / "job.toml").write_text("profile = 'base'")
    edited = console.form("/profiles/base") | {"name": "root", "text": "limits.urls = 4"}

    console.submit("/profiles/base/rename", edited)

    assert (load_job(job).config.profile, load_job(job).config.limits.urls) == ("root", 4)
    assert (console.jobs / "profiles/derived.toml").read_text() == "profile = 'root' # ours"
    assert console.get("/profiles/base").status == 404
    assert "follower, the profile derived" in console.submit("/profiles/root/delete").text
    assert "Deleted derived" in console.press("/profiles/derived/delete").text
    assert console.submit("/profiles/own-site/delete").status == 404
