"""A site with a login form."""

from tests.support.web import page, redirect, response

FORBIDDEN = response("no", "403 Forbidden")
FORM = """<form action="/search"><input name="q"></form>
<form action="/session" method="post"><input type="hidden" name="token" value="t0k">
<input name="name"><input type="password" name="pw"><button name="go" value="1">In</button></form>
"""


class Club:
    """A site whose sessions are good for so many pages, and whose form is for strangers only."""

    def __init__(self, web, paths, pages_per_session=1000, turned_away=None):
        self._turned_away = turned_away
        self.logins = self.pages_left = 0
        self.is_admitting = True
        self._pages_per_session = pages_per_session
        self.toml = f'[[fetch.logins]]\nurl = "{web.url("/login")}"\n'
        self.toml += 'fields = { name = "owl", pw = "x" }'
        web["/login"], web["/session"], web["/welcome"] = self._form, self._session, page()
        web["/logout?key=1"] = self._logout
        web["/"] = self._for_members(page(*paths))
        web.routes |= {path: self._for_members(page()) for path in paths if path not in web.routes}

    def _is_member(self, hit):
        return hit.headers.get("cookie") == f"in={self.logins}" and self.pages_left > 0

    def _form(self, hit):
        if hit.method == "POST":
            return FORBIDDEN
        return redirect("/welcome") if self._is_member(hit) else response(FORM)

    def _session(self, hit):
        if not self.is_admitting:
            return FORBIDDEN
        self.logins, self.pages_left = self.logins + 1, self._pages_per_session
        return redirect("/welcome", headers=[f"Set-Cookie: in={self.logins}"])

    def _logout(self, hit):
        self.pages_left = 0
        return page()

    def _for_members(self, answer):
        def check(hit):
            if not self._is_member(hit):
                return self._turned_away or redirect(f"/login?next={hit.path}")
            self.pages_left -= 1
            return answer

        return check
