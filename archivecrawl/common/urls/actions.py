"""Tells from a URL's spelling whether asking for it would change something on its site.

GET is meant to be safe, but much software deletes, reverts or votes on a plain link. Where a
spelling could be either a page or an action, it is taken for an action: a skipped page can
be fetched later, and a deletion cannot be undone.
"""

import re
from urllib.parse import parse_qsl, unquote

from archivecrawl.common.urls.parts import target


def _words_in(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Verbs that need no object: `/unsubscribe` may act all by itself.
_INTRANSITIVE = _words_in("subscribe unsubscribe optout vote upvote downvote reset deactivate")
_VERBS = _INTRANSITIVE | _words_in(
    """accept activate add apply approve assign ban cancel clear clone confirm create decline del
    delete deny destroy detach disable disconnect discard dislike dismiss duplicate edit empty
    enable enrol enroll erase favorite favourite flush follow hide insert install invite join kill
    leave like mark merge modify move mute promote publish purge rebuild refund regenerate reject
    remove rename reopen resend restart restore revert revoke rm rollback rsvp save send submit
    suspend toggle trash unapprove unarchive unassign unban unblock undelete undo unfavorite unflag
    unfollow unhide uninstall unlike unlink unlock unmute unpin unpublish unspam unstar untrash
    unvote unwatch update upgrade upload wipe withdraw
    eyda eyða breyta slet slett radera poista loeschen löschen entfernen bearbeiten verwijderen
    supprimer modifier eliminar borrar excluir editar elimina cancella usun"""
)
#: These are nouns as often, as in `/watch/12` or `/archive/2020`. They count only after an id, as
#: in `/topics/12/watch`, or as the value of a parameter such as `action`.
_NOUNS_TOO = _words_in(
    "archive block bookmark close complete copy flag lock pin rate set spam star stick watch"
)
_COMMANDS_TOO = _words_in("admin draft new patrol protect recover run")
#: What a verb is joined with in the name of a route, as in `delete-account` or `mark_all_read`.
_OBJECTS = _words_in(
    """account address all as attachment basket bulk cache cart comment data do down entry event
    favorites file friend from group image item link list me member message my newsletter
    notification notifications order page password photo post product profile read record session
    task thread to topic unread up user wishlist"""
)
#: A word directly under such a folder is the name of a page, as in `/wiki/Delete`.
_ARTICLES = _words_in("article articles blog dictionary docs glossary help news tag tags wiki")
_COLLECTIONS = _ARTICLES | _words_in(
    """categories category commands doc documentation doku.php faq guide guides index.php kb library
    manual page pages posts reference search stories story term terms topic topics w word words"""
)
#: The values of these parameters name content, and say nothing of what is to be done with it.
_NAMING = _words_in(
    """article c cat category category_name file from id idx image k keyword keywords media name ns
    order orderby p page pagename q query s search slug sort t tag target term text title topic w
    word"""
)

_COMMAND = re.compile(r"(?:^|[-_.])(?:act|op|cmd|mode|sa|a|fn|func|job)$|(?:action|do|task)\d?$")
_COMMAND_WORDS = _words_in("command function method _method operation")
_ROUTE = _words_in("controller p page path q r route url view")
_TOKEN = re.compile(
    r"[cx]srf|nonce|^(?:sectok|sesskey|sesc|formhash|form_?key|my_post_key|p_auth|_authenticator"
    r"|_token|crumb|fkey)$|(?:authenticity|form|security|verification|forgery|edit|atl)[-_]?token"
)
#: These also sign the addresses of pictures and downloads.
_SIGNATURES = _words_in("token hash auth")
_LOGOUT = re.compile(
    r"[/?&=:;.](?:(?:user|customer|do|j_spring_security)[-_]?)?(?:log|sign)[-_]?(?:out|off)"
    r"(?:\.(?:php|aspx?|jsp|do|action|cgi|cfm|html?))?/?(?:[?&=;]|$)",
    re.IGNORECASE,
)
_ABOUT_LOGOUT = re.compile(
    rf"(?:/(?:{'|'.join(_ARTICLES)})/|[?&](?:id|title|s|search)=)(?:log|sign)[-_]?(?:out|off)\b",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"\.(?:avif|bmp|css|csv|docx?|eot|epub|gif|gz|ico|jpe?g|m3u8|m4[av]|map|mjs|js|mov|mp[34]|od[pst]"
    r"|og[agv]|otf|pdf|png|pptx?|svg|tiff?|ttf|txt|wasm|wav|web[mp]|woff2?|xlsx?|zip)$",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|cfm|pl|py)$", re.IGNORECASE)
_EXTENSION = re.compile(r"\.\w{2,6}$")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]*(?:[A-Z][a-z]+)+")
_ID = re.compile(r"\d+|[0-9a-f-]{16,}", re.IGNORECASE)
_DATE = re.compile(r"/(?:19|20)\d\d(?:/[01]\d(?:/[0-3]\d)?)?(?=/)")
#: Blogs put these after a page's name.
_AFTER_A_NAME = re.compile(r"/(?:page/\d+|feed(?:/\w+)?|embed|amp)/?$")
_JOOMLA_TOKEN = re.compile(r"[0-9a-f]{32}")

_Pairs = list[tuple[str, str]]


def is_logout(url: str) -> bool:
    return bool(_LOGOUT.search(_ABOUT_LOGOUT.sub("", target(url))))


def is_file(url: str) -> bool:
    """Whether a path ends as that of a picture, a style sheet or a document does."""
    return bool(_FILE.search(target(url).partition("?")[0]))


def is_dashboard(url: str) -> bool:
    """WordPress's dashboard saves drafts and settings when it is merely looked at."""
    return "/wp-admin/" in target(url).partition("?")[0] + "/" and not is_file(url)


def is_token_name(name: str) -> bool:
    """Whether a parameter or a form's field is named as an anti-forgery token is."""
    return bool(_TOKEN.search(name := name.lower())) or name in _SIGNATURES


def has_token(url: str, *, is_embed: bool = False) -> bool:
    """Whether a URL carries an anti-forgery token, which only an action needs."""
    path, pairs = _split(url)
    if _FILE.search(path):
        return False
    # Some frameworks write parameters into the path, as `/form_key/VALUE/`.
    names = re.findall(r"/([\w-]+)(?=/[A-Za-z0-9]{16,}(?:/|$))", path)
    return any(_TOKEN.search(name.lower()) for name in names) or any(
        _TOKEN.search(name.lower())
        or (name.lower() in _SIGNATURES and not is_embed)
        or (value == "1" and _JOOMLA_TOKEN.fullmatch(name))
        for name, value in pairs
        if value
    )


def has_acting_verb(url: str) -> bool:
    """Whether a URL says to delete, edit, vote or the like, and is not just a page of that name."""
    path, pairs = _split(url)
    has_id = any(name.lower().endswith("id") or _is_bare_id(name, value) for name, value in pairs)
    return _path_acts(path, has_id=has_id) or any(
        _parameter_acts(name, value, has_id=any(_names_an_id(*p) for p in pairs if p[0] != name))
        for name, value in pairs
    )


def _split(url: str) -> tuple[str, _Pairs]:
    path, _, query = target(url).partition("?")
    path, _, path_parameters = path.partition(";")
    written = f"{path_parameters}&{query}".replace(";", "&")
    return unquote(path), parse_qsl(written, keep_blank_values=True)


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _names_an_id(name: str, value: str) -> bool:
    return name.lower().endswith("id") and name != "oldid" and bool(_ID.fullmatch(value))


def _is_bare_id(name: str, value: str) -> bool:
    """Any value may be the object of a verb, but for a page's number and a campaign's name."""
    return bool(value) and not name.lower().startswith(("page", "utm_", "lang", "ref"))


def _parameter_acts(name: str, value: str, *, has_id: bool) -> bool:
    key = name.lower()
    if _is_phrase(_words(name), _VERBS, also=_words_in("id ids action")) and value != "0":
        return True
    if key in _COMMAND_WORDS or _COMMAND.search(key):
        words = _words(value)
        if key == "mode" or len(key) == 1:  # these are as often a layout, or just a letter
            return bool(_VERBS.intersection(words))
        # Commands are often run together, as `markpatrolled` and `dodelete` are.
        run_together = "".join(words).removeprefix("do")
        return not (_VERBS | _NOUNS_TOO - {"archive"} | _COMMANDS_TOO).isdisjoint(words) or any(
            run_together.startswith(verb) and _is_object(run_together.removeprefix(verb))
            for verb in _VERBS
        )
    if key in _ROUTE and "/" in value:
        return _path_acts(f"/{value.lstrip('/')}", has_id=has_id)
    return (has_id or key not in _NAMING) and _is_phrase(_words(value), _VERBS)


def _is_object(rest: str) -> bool:
    """Not the ending that makes another word of a verb, as in `editor` or `address`."""
    return rest.removesuffix("s") in _OBJECTS or rest in ("", "patrolled")


def _is_phrase(words: list[str], verbs: frozenset[str], also: frozenset[str] = frozenset()) -> bool:
    """A verb, alone or with its object."""
    others = [word for word in words if word not in verbs]
    return len(others) < len(words) and all(word in _OBJECTS or word in also for word in others)


def _path_acts(path: str, *, has_id: bool) -> bool:
    if _FILE.search(path):
        # `/delete/report.pdf` may delete it, but `/icons/edit/16.png` is a picture.
        return bool(re.search(r"/(?:delete|remove|destroy)/[^/]+$", path, re.IGNORECASE))
    path = _DATE.sub("/blog", _AFTER_A_NAME.sub("/", path))
    segments = ["", *filter(None, path.split("/"))]
    for place in range(1, len(segments)):
        parent, segment, rest = segments[place - 1].lower(), segments[place], segments[place + 1 :]
        stem = _EXTENSION.sub("", segment)
        words, is_script = _words(stem), bool(_SCRIPT.search(segment))
        has_object = has_id or any(map(_ID.fullmatch, rest[:1]))
        if not rest and not is_script and parent in _COLLECTIONS and not has_id:
            continue
        if parent in ("wiki", "doku.php") and not is_script and not _ID.fullmatch("".join(rest)):
            continue
        if _is_phrase(words, _VERBS):
            is_page = segment.lower().endswith((".html", ".htm")) and not _ID.fullmatch(parent)
            is_page |= not parent and path.endswith("/") and _INTRANSITIVE.isdisjoint(words)
            if has_object or rest or not is_page:
                return True
        elif (_ID.fullmatch(parent) and not rest and stem.lower() in _NOUNS_TOO) or (
            (is_script or _CAMEL_CASE.fullmatch(stem)) and _leads_with_a_verb(words, has_object)
        ):
            return True
    return False


def _leads_with_a_verb(words: list[str], has_object: bool) -> bool:
    """Names in code, such as `deleteInvoice` and `invoice_del.php`, take any object."""
    if "".join(words).startswith(("delete", "remove", "unsubscribe")):
        return True
    return has_object and not _VERBS.isdisjoint(words[:1] + words[-1:])
