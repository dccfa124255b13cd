"""Login forms as sites write them. Each row gives the path and the body that a browser sends."""

# ruff: noqa: E501 (a case to a line)

import pytest

from archivecrawl.fetch.auth.forms import fill_in

SITE = "http://site.test"
FIELDS = {"u": "jón", "p": "x"}
BOTH = "<input name=u><input type=password name=p>"
SENT = "u=j%C3%B3n&p=x"

FORMS = [
    (f"<form action=/s>{BOTH}<input type=submit name=op value='Skrá inn'>", f"/s op=Skr%C3%A1+inn&{SENT}"),
    (f"<FORM ACTION=s>{BOTH}<INPUT TYPE=Submit NAME=Go VALUE=1><INPUT TYPE=Submit NAME=No>", f"/d/s Go=1&{SENT}"),
    (f"<form>{BOTH}<input type=image name=go src=a.gif>", f"/d/login go.x=0&go.y=0&{SENT}"),
    (f"<form>{BOTH}<button type=button name=eye></button><button formaction=/s name=a value=b>", f"/s a=b&{SENT}"),
    (f"<base href=/b/><div><form action=s></div>{BOTH}<input type=hidden name=t value=1></form><input name=no>", f"/b/s t=1&{SENT}"),
    (f"<input form=f type=hidden name=t value=1><form id=f action=/s>{BOTH}<input form=g name=no>", f"/s t=1&{SENT}"),
    (f"<form action=/register>{BOTH}<input type=email name=e></form><form action=/s>{BOTH}", f"/s {SENT}"),
    (f"<!-- <form action=/old>{BOTH} --><form action=/search><input name=q></form><form action=/s>{BOTH}", f"/s {SENT}"),
    (f"<form>{BOTH}<input type=checkbox name=a checked><input type=radio name=b><input name=c disabled>", f"/d/login a=on&{SENT}"),
    (f"<form>{BOTH}<select name=a><option>is<option>en</select><select name=b><option>1<option selected value=2>two</select><textarea name=c>d</textarea>", f"/d/login a=is&b=2&c=d&{SENT}"),
    (f"<meta charset=latin1><form>{BOTH}", "/d/login u=j%F3n&p=x"),
    (f"<meta charset=latin1><form accept-charset=UTF-8>{BOTH}", f"/d/login {SENT}"),
    (f"<meta charset=koi8-r><form>{BOTH}", "/d/login u=j%26%23243%3Bn&p=x"),
    (f"<form action='/s?a=1&region=is&amp;b=&#50;'>{BOTH}", f"/s?a=1&region=is&b=2 {SENT}"),
    (f"<![if !IE]><![endif]><![odd]><form>{BOTH}", f"/d/login {SENT}"),
]  # fmt: skip


@pytest.mark.parametrize(("html", "expected"), FORMS, ids=range(len(FORMS)))
def test_a_form_is_submitted_as_a_browser_would(html, expected):
    url, body = fill_in(html.encode(), f"{SITE}/d/login", FIELDS)
    assert f"{url.removeprefix(SITE)} {body.decode()}" == expected


def test_the_fields_may_name_the_button_to_press():
    html = f"<form>{BOTH}<button name=cancel></button><button name=go>"
    assert fill_in(html.encode(), SITE, FIELDS | {"go": "1"}).body.decode() == f"{SENT}&go=1"


NEWSLETTER, PROFILE = "<form><input name=u>", "<form><input name=n><input type=password name=p>"


@pytest.mark.parametrize("html", ["", "<form><input name=q></form>", BOTH, NEWSLETTER, PROFILE])
def test_a_page_without_the_form(html):
    assert fill_in(html.encode(), SITE, FIELDS) is None


def test_a_script_may_put_the_password_into_a_hidden_field():
    html = "<form><input name=u><input type=password><input type=hidden name=p>"
    assert fill_in(html.encode(), SITE, FIELDS | {"js": "1"}).body.decode() == f"{SENT}&js=1"


def test_the_fields_may_add_to_a_form_that_has_the_password_and_nothing_else_to_fill_in():
    html = f"<form>{BOTH}"
    assert fill_in(html.encode(), SITE, FIELDS | {"js": "1"}).body.decode() == f"{SENT}&js=1"
