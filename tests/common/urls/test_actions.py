import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.common.urls.actions import has_acting_verb, has_token, is_dashboard, is_logout

ACTING = """
/doku.php?id=start&do=revert&rev=1 /doku.php?id=start&do=edit /doku.php?id=a&do[revert]=1
/lib/exe/mediamanager.php?delete=a.png /doku.php?do=media&mediado=restore /doku.php?do=admin
/index.php?title=A&action=delete /index.php?title=A&action=watch /w/A?veaction=edit
/index.php?title=A&action=markpatrolled /index.php?action=purge /wiki/A?action=edit
/posts/5/delete /posts/5/edit/ /posts/my-trip/delete /delete/5 /delete?id=5 /delete.php?n=5 /delete
/Posts/Delete/5 /posts/delete/5 /posts/delete?id=5 /account/delete /delete-account /delete_post/5
/deleteInvoice?id=5 /invoice_del.php?n=5 /deleteuser.php /newsletter/subscribe /unsubscribe/
/vote/up/5 /poll?vote=2 /cart/clear /cart/add/5 /?add-to-cart=5 /cart?remove_item=abc
/notifications/mark-all-read /topics/5/watch /topics/5/lock /like/5 /users/owl/follow
/index.php?r=post/delete&id=1 /?q=node/1/delete /index.php?page=delete&id=3 /x?op=del /x?cmd=rm
/x?task=article.publish /x?adgerd=eyda /x?step=remove /index.php?action=notify;sa=deletemsg;delete
/x?action=deleteComment /x?action=dodelete /posting.php?mode=delete&p=1 /files/delete/report.pdf
/posts/5/delete.html /posts/5/%64elete /frettir/5/ey%C3%B0a /x?ACTION=Delete /x?_method=DELETE
"""
READING = """
/ /wiki/Delete /wiki/delete /wiki/Delete_key /wiki/Delete/Archive /wiki/Help:Edit /articles/delete
/doku.php?id=delete /doku.php/delete /doku.php?id=howto:delete /doku.php?id=delete&do=revisions
/index.php?title=Delete /index.php?title=Delete&action=history /index.php?title=Delete&oldid=12
/delete/ /delete.html /delete/feed/ /2020/01/delete/ /2020/01/31/vote/ /tag/delete/page/2/
/blog/how-to-delete-a-file /news/123/vote-results /news/vote-results/123 /docs/sql-delete.html
/docs/15/sql-delete.html /library/copy.html /?s=delete /search?q=remove /?tag=edit /?page=delete
/editorial /edition/5 /votes /address/5 /watch?v=abc /watch/123 /archive/2020 /report/5 /updates
/img/delete.png /js/edit.js?v=3 /icons/edit/16.png /x?action=view /x?action=article&id=3 /x?do=diff
/x?action=editorial /x?action=address /x?action=archive /x?mode=list /x?edition=3 /x?edit=0
/list?sort=update /articles/delete?utm_source=x /x?marked=1 /AddisAbaba /LikeARollingStone
"""


def url(path):
    return f"https://site.test{path}"


def test_which_urls_have_an_acting_verb():
    assert [path for path in ACTING.split() if not has_acting_verb(url(path))] == []
    assert [path for path in READING.split() if has_acting_verb(url(path))] == []


@pytest.mark.parametrize(
    ("path", "as_link", "as_embed"),
    [
        ("/x?sectok=abc", True, True),
        ("/x?_wpnonce=abc", True, True),
        ("/x?csrfmiddlewaretoken=abc", True, True),
        ("/x?a=1;sesc=abc", True, True),
        ("/x?authenticity_token=abc", True, True),
        ("/x/form_key/0123456789abcdef/", True, True),
        (f"/x?{'0a' * 16}=1", True, True),
        ("/x?token=abc", True, False),
        ("/x?sectok=", False, False),
        ("/x?pageToken=abc", False, False),
        ("/report.pdf?token=abc", False, False),
        ("/fetch.php?w=200&tok=abc&media=a.png", False, False),
        ("/wiki/CSRF/Prevention", False, False),
    ],
)
def test_which_urls_have_a_token(path, as_link, as_embed):
    assert (has_token(url(path)), has_token(url(path), is_embed=True)) == (as_link, as_embed)


def test_a_page_about_logging_out_is_no_logout():
    assert not any(is_logout(url(path)) for path in ("/wiki/Logout", "/doku.php?id=logout"))
    assert is_logout(url("/doku.php?id=logout&do=logout"))
    assert is_logout(url("/wiki/Special:UserLogout"))


def test_the_dashboard_is_not_its_files():
    assert all(is_dashboard(url(path)) for path in ("/wp-admin", "/blog/wp-admin/post-new.php"))
    assert not is_dashboard(url("/wp-admin/images/logo.svg?ver=1"))


PIECES = [
    "/",
    "?",
    "&",
    ";",
    "=",
    ".",
    "-",
    "_",
    "%",
    "%ff",
    "[",
    "]",
    "12",
    "2020",
    "delete",
    "Edit",
    "wiki",
    "do",
    "token",
    ".php",
    ".png",
    "þ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_command_acts_wherever_it_is_added(rest):
    written = url(f"/{rest}")
    assert has_acting_verb(f"{written}{'&' if '?' in rest else '?'}action=delete")
