import tomllib

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from tests.support.crawling import ROOT


@pytest.fixture
def load(runner):
    (runner.path / "jobs/profiles/default.toml").unlink()

    def load(toml, **sources):
        runner.write("jobs/job/job.toml", toml)
        return load_job(runner.job, **sources)

    return load


def test_each_source_beats_the_ones_before_it(runner, load):
    runner.write(
        "jobs/profiles/ours.toml",
        'profile = "own-site"\n[retry]\nattempts = 1\ndelay = 1\nmax_delay = 1\noutage = 1',
    )
    config = load(
        'profile = "ours"\n[retry]\nmax_delay = 3\noutage = 3',
        project={f"ARCHIVE_RETRY_{key}": 2 for key in ("DELAY", "MAX_DELAY", "OUTAGE")},
        command_line={"ARCHIVE_RETRY_OUTAGE": "4"},
    ).config
    retry = config.retry
    assert (retry.attempts, retry.delay, retry.max_delay, retry.outage) == (1, 2, 3, 4)
    assert (config.politeness.min_delay, config.politeness.max_delay) == (0, 30)


def test_a_file_as_people_write_it(load):
    config = load(
        '\ufeffseeds = "a.test"\r\n[Politeness]\r\nMin-Delay = "1.5 m"\r\nrobots = "Ignore"\r\n'
        'per_address = "yes"\r\n[warc]\r\nmax_size = "2 GiB"\r\n'
    ).config
    assert (config.seeds, config.warc.max_size) == (("a.test",), 2 * 1024**3)
    politeness = config.politeness
    assert (politeness.min_delay, politeness.robots, politeness.per_address) == (90, "ignore", True)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("[0-9]", ("[0-9]",)), ("a,b", ("a,b",)), ('["a", "b"]', ("a", "b")), ("['\\d']", ("\\d",))],
)
def test_lists_on_a_command_line(load, value, expected):
    assert load("", command_line={"ARCHIVE_SCOPE_EXCLUDE": value}).config.scope.exclude == expected


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("\n[politness]", 'line 2: politness: unknown key. Did you mean "politeness"?'),
        ("[scope]\n\nmax_hop = 3", 'line 3: scope.max_hop: unknown key. Did you mean "max_hops"?'),
        ("[scope]\nseeds = []", "line 2: scope.seeds: unknown key here. It belongs above the"),
        ("[scope]\nmax_hops = 'ten'", "line 2: scope.max_hops: expected a whole number, not 'ten'"),
        ("retry.attempts = 0", "line 1: retry.attempts: expected a whole number >= 1, not 0"),
        ("limits.urls = '5.000'", "'5.000' could be read in two ways"),
        ("retry.delay = nan", "retry.delay: expected a number"),
        ("retry.delay = '2 fortnights'", "retry.delay: expected a time such as"),
        ("politeness.robots = 'obay'", 'Did you mean "obey"?'),
        ("scope.exclude = ['a', '(']", "scope.exclude[2]: '(' is not a regular expression"),
        ("fetch.resolve = { 'a.test' = 'b' }", "'b' does not appear to be an IPv4 or IPv6 address"),
        ('operator.contact = "a\\nX: y"', "has a line break"),
        ("warc.prefix = '../up'", "may have only letters"),
        ("scope = 3", "scope: expected a table"),
        ("[[overrides]]\nmatch = 'a.test'\n[[overrides]]\nretry.delay = 1", "line 3: overrides[2]"),
        ('scope.exclude = ["\\.pdf"]', "between single quotes"),
        ("\n\nretry.delay = 2h", "line 3"),
        ("seeds = " + "[" * 5000, "job.toml"),
        (b"\n# caf\xe9", "line 2: this is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(load, toml, message):
    with pytest.raises(JobError, match=r"job\.toml") as error:
        load(toml)
    assert message in str(error.value)


def test_all_mistakes_are_reported_together(load):
    with pytest.raises(JobError) as error:
        load("[scope]\nmax_hops = -1\n[warc]\ngzip = 1")
    assert len(str(error.value).splitlines()) == 2


def test_an_unknown_setting_or_profile_gets_a_suggestion(load):
    with pytest.raises(JobError, match='Did you mean "ARCHIVE_SCOPE_MAX_HOPS"'):
        load("", project={"ARCHIVE_SCOPE_MAXHOPS": 1})
    with pytest.raises(JobError, match='Did you mean "own-site"'):
        load('profile = "ownsite"')


def test_profiles_that_build_on_each_other_are_refused(runner, load):
    runner.write("jobs/profiles/a.toml", 'profile = "b"')
    runner.write("jobs/profiles/b.toml", 'profile = "a"')
    with pytest.raises(JobError, match="a > b > a"):
        load('profile = "a"')


def test_the_most_specific_override_has_the_last_word(load):
    job = load("""
politeness.max_delay = 7
[[overrides]]
match = ["https://www.a.test/news/"]
politeness.min_delay = 3
[[overrides]]
match = ["a.test", "10.0.0.1"]
politeness = { min_delay = 2, connections = 2 }
""")

    def settings(url):
        politeness = job.config_for(url).politeness
        return politeness.min_delay, politeness.connections, politeness.max_delay

    assert settings("http://www.a.test/news/1") == (3, 2, 7)
    assert settings("http://www.a.test:81/") == settings("http://10.0.0.1:81/") == (2, 2, 7)
    assert settings("http://aa.test/") == settings("http://10.0.0.12/") == (0.5, 1, 7)


def test_an_override_without_a_scheme_covers_ftp_but_keeps_its_secrets_from_it(load):
    job = load("""
fetch.credentials = [{ site = "ftp://a.test/", user = "job", password = "p" }]
[[overrides]]
match = ["a.test", "https://b.test/"]
politeness.min_delay = 2
fetch.proxy = "socks5h://proxy.test"
fetch.headers.X-Api-Key = "k"
fetch.credentials = [{ site = "https://a.test/", user = "web", password = "p" }]
[[overrides]]
match = ["c.test"]
fetch.credentials = [{ site = "ftp://c.test/", user = "ftp", password = "p" }]
""")

    ftp = job.config_for("ftp://files.a.test/")
    assert (ftp.fetch.proxy, ftp.politeness.min_delay) == ("socks5h://proxy.test", 2)
    assert ftp.fetch.headers == {}
    assert [each.user for each in ftp.fetch.credentials] == ["job"]
    assert [each.user for each in job.config_for("ftp://c.test/").fetch.credentials] == ["ftp"]
    assert job.config_for("https://a.test/").fetch.headers == {"X-Api-Key": "k"}
    assert not job.config_for("ftp://b.test/").fetch.proxy


def test_every_key_has_help():
    assert [key.name for key in all_keys() if not key.help] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/example-*")), ids=lambda path: path.name)
def test_the_example_jobs_load(path):
    problems = []
    assert list(load_job(path).seeds(problems.append))
    assert not problems


def test_a_job_is_a_path_or_a_name_under_jobs(runner, monkeypatch):
    monkeypatch.chdir(runner.path)
    runner.write("here/job.toml", "")
    paths = [str(JobFolder.named(job).path) for job in ("news", "./news", "a/b", "here")]
    assert paths == ["jobs/news", "news", "a/b", "here"]


def test_the_settings_as_run_are_a_job_file_without_secrets(runner, web):
    toml = '[scrapy]\nFTP_PASSWORD = "hunter2"\nSOME_URL = "redis://me:hunter2@localhost/0"'
    result = runner.crawl(web.url(), "-s", "scope.max_hops=3", toml=toml)
    text = (result.runs[0] / "settings.toml").read_text()
    assert "hunter2" not in text
    assert tomllib.loads(text)["scope"]["max_hops"] == 3
    runner.write("copy/job.toml", text)
    assert load_job(runner.path / "copy").config.scope.max_hops == 3
    assert (runner.job / "job.toml").read_text() == toml


def test_a_job_file_as_word_processors_and_notepad_save_it(load):
    name = "\u0645\u06cc\u200c\u0631\u0648\u062f\xa0Library"
    assert load(f'[operator]\r\nname = "{name}"'.encode("utf-16")).config.operator.name == name
    with pytest.raises(JobError, match=r"line 2, .*invisible character there \(U\+00A0\)"):
        load('[operator]\nname =\xa0"Library"')
