"""Spring's ways to write a value, and files that are broken or hostile."""

import os

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.tools.cxml import import_job
from archivecrawl.tools.cxml.spring.properties import parse_properties
from tests.tools.cxml.support import (
    Xml,
    bean,
    cxml,
    imported,
    overrides,
    ref,
    rule,
    seeds,
    sequence,
)

DISPOSITION = 'class="org.archive.DispositionProcessor"'
PLACEHOLDERS = "org.springframework.PropertyPlaceholderConfigurer"


def delay(text):
    return bean("DispositionProcessor", "disposition", minDelayMs=text)


def test_properties_are_read_as_java_reads_them():
    text = "# no\n! no\n a.b = 1 \nc:2\nd 3\ne\\ f=\\u00e1\\t\\.\r\nlong=x\\\n   y\\\\\nempty"
    expected = {"a.b": "1 ", "c": "2", "d": "3", "e f": "á\t.", "long": "xy\\", "empty": ""}
    assert parse_properties(text) == expected


@pytest.mark.parametrize(
    "beans",
    [
        [f'<bean {DISPOSITION} p:min-delay-ms="7000"/>'],
        [f'<bean {DISPOSITION}><property name="minDelayMs" value=" 7000 "/></bean>'],
        [
            f'<bean id="base" abstract="true" {DISPOSITION} p:minDelayMs="1"/>',
            '<bean parent="middle"/><alias name="m" alias="middle"/>',
            '<bean name="m" abstract="true" parent="base" p:minDelayMs="7000"/>',
        ],
        [overrides("disposition.minDelayMs=1"), overrides("disposition.minDelayMs 7000"), delay(2)],
        ['<context:property-override location="file:o.properties"/>', delay(2)],
        ['<context:property-placeholder location="p.properties"/>', delay("${n}${zeros:000}")],
        [
            bean(PLACEHOLDERS, properties=Xml('<props><prop key="a">7${b}</prop></props>')),
            bean(PLACEHOLDERS, properties="a=1\nb=000"),
            overrides("disposition.minDelayMs=${a}"),
            delay(2),
        ],
        [delay("#{systemEnvironment['HOME'] ?: 7000}")],
        [delay(Xml("<!-- <value>1</value> --><value>7<!-- s --><![CDATA[000]]></value>"))],
        [delay(1), '<import resource="more.xml"/>'],
    ],
)
def test_ways_to_set_one_value(tmp_path, beans):
    files = {"o.properties": "disposition.minDelayMs=7000", "p.properties": "n=7"}
    result = imported(tmp_path, *beans, files=files | {"more.xml": cxml(delay(7000))})
    assert (result.config.politeness.min_delay, result.blocking) == (7, [])


def test_overrides_reach_into_inner_beans_and_lists(tmp_path):
    result = imported(
        tmp_path,
        overrides(
            {
                "seeds.textSource.value": "\n   a.is\n   -a.is/x/\n",
                "scope.rules[0].maxHops": 3,
                "scope.rules[1].regexList[1]": "b",
                "scope.rules[7].maxHops": 1,
                "nothing.here": 1,
            }
        ).replace("<bean ", '<bean id="o" '),
        seeds("# see above"),
        '<util:list id="traps"><value>a</value></util:list>',
        sequence(
            rule("TooManyHops"), rule("MatchesListRegex", regexList=ref("traps")), name="scope"
        ),
    )
    assert result.job.folder.seeds_file.read_text() == "a.is\n-a.is/x/\n"
    _, hops, *patterns = result.config.scope.rules
    assert (hops.above, [each.pattern for each in patterns]) == (3, ["^a$", "^b$"])
    assert result.blocking == ["o.scope.rules[7].maxHops", "o.nothing.here"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#{T(java.lang.Runtime).getRuntime()}", "are not run"),
        ("${HOME}", "'${HOME}' is not a number"),
        ("${a}", "placeholders"),
        ("${big9}", "placeholders add more than"),
        ("-5", "politeness.min_delay"),
    ],
)
def test_a_value_that_cannot_be_known_leaves_the_default(tmp_path, text, cause):
    growing = "".join(f"big{n + 1}={f'${{big{n}}}' * 10}\n" for n in range(9))
    placeholders = bean(PLACEHOLDERS, properties=f"a=x${{a}}\nbig0={'x' * 10_000}\n{growing}")
    result = imported(tmp_path, placeholders, delay(text))
    assert (result.blocking, result.config.politeness.min_delay) == (["disposition.minDelayMs"], 3)
    assert cause in result.report.blocking[0].detail


def test_a_confined_import_reads_only_plain_files_in_its_folder(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("secret.is\n")
    (source := tmp_path / "heritrix").mkdir()
    (source / "link").symlink_to(outside)
    os.mkfifo(source / "pipe")
    for path in (outside, "../outside.txt", "link", "pipe"):
        module = bean("TextSeedModule", "seeds", textSource=bean("ConfigFile", path=path))
        cookies = bean("BdbCookieStore", cookiesLoadFile=path)
        result = imported(tmp_path, module, cookies, f'<import resource="{path}"/>')
        assert result.row("seeds").outcome == "not translated"
        assert not any("secret.is" in file.read_text() for file in (tmp_path / "job").iterdir())
    module = bean("TextSeedModule", "seeds", textSource=bean("ConfigFile", path=outside))
    assert imported(tmp_path, module, confined=False).report.seed_count == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: not XML"),
        (cxml("<-- a comment -->"), "line 3, column 2: not XML"),
        (cxml(delay(Xml("<value>&x;</value>"))), "undefined entity"),
        ('<!DOCTYPE b [<!ENTITY x "y">]><beans>&x;</beans>', "no entity is expanded"),
        ("<crawl-order/>", "Migrate it to Heritrix 3"),
        (cxml('<bean class="com.example.Shop"/>'), "none of its beans is Heritrix's"),
        (cxml("<a>" * 200 + "</a>" * 200), "nested more than 100 deep"),
        (cxml('<bean id="a" parent="a"/>'), "its own ancestor"),
        (cxml('<bean parent="b"/>'), 'line 3: the parent "b" is not declared'),
        (cxml('<bean id="a"><property name="p"><bean parent="a"/></property></bean>'), "nested"),
        (cxml('<import resource="bad.cxml"/>'), "or itself"),
        ('<?xml version="1.0" encoding="nonsense"?><beans/>', "Save it as UTF-8"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_bad_file_is_refused_and_nothing_is_written(tmp_path, text, message):
    (tmp_path / "bad.cxml").write_text(text)
    with pytest.raises(JobError, match=r"bad\.cxml") as refusal:
        import_job(tmp_path / "bad.cxml", tmp_path / "job")
    assert message in str(refusal.value)
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_file_as_editors_save_it(tmp_path, encoding):
    text = cxml(bean("CrawlMetadata", operator="Þóra")).replace("\n", "\r\n")
    text = text.replace("?>", f' encoding="{encoding.removesuffix("-sig")}"?>')
    (tmp_path / "a.cxml").write_bytes(b"\n" * (encoding == "utf-8") + text.encode(encoding))
    import_job(tmp_path, tmp_path / "job")
    assert 'name = "Þóra"' in (tmp_path / "job" / "job.toml").read_text()
