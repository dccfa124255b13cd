"""A real console in a process of its own, and a site that takes for ever to crawl."""

import http.client
import json
import re
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from parsel import Selector

from tests.support.crawling import wait_until
from tests.support.web import NOT_FOUND, page

_FORM = "application/x-www-form-urlencoded"


def endless(hit):
    if hit.path in ("/robots.txt", "/favicon.ico"):
        return NOT_FOUND
    time.sleep(0.1)
    number = int(re.sub(r"\D", "", hit.path) or 0)
    return page(*(f"/page/{3 * number + n}" for n in (1, 2, 3)), f"/calendar/{number}")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def css(self, query):
        return Selector(self.body.decode()).css(query)

    @property
    def text(self):
        """What a reader sees."""
        return " ".join(self.css("main").xpath("string()").get().split())

    def form(self, action):
        """A form's fields, as a browser would send them back untouched."""
        form = self.css(f"main form[method=post][action='{action}']")
        inputs = form.css("input:not([type=file]):not([type=checkbox]), input[checked]")
        fields = {i.attrib["name"]: i.attrib.get("value", "") for i in inputs}
        for area in form.css("textarea"):
            fields[area.attrib["name"]] = area.css("::text").get("").removeprefix("\n")
        for select in form.css("select"):
            chosen = select.css("[selected]::attr(value), [selected]::text").get("")
            fields[select.attrib["name"]] = chosen
        return fields


class Console:
    def __init__(self, runner, *arguments):
        self.runner, self.jobs = runner, runner.path / "jobs"
        output = runner.path / f"console-{time.monotonic_ns()}.txt"
        command = (sys.executable, "-m", "archivecrawl", "console", "--port", "0", *arguments)
        with output.open("w") as file:
            self.process = runner.spawn(*command, stdout=file, stderr=file)
        wait_until(lambda: "Ctrl-C" in output.read_text() or self.process.poll() is not None)
        self.said = output.read_text()
        assert "Ctrl-C" in self.said, self.said
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.said)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = runner.env.get("ARCHIVECRAWL_TOKEN") or re.search("Token: (.+)", self.said)[1]

    def send(self, method, path, body=None, **headers):
        """With no credentials but those given."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(
                method, path, body, {name.replace("_", "-"): v for name, v in headers.items()}
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path):
        return self.send("GET", path, Authorization=f"Bearer {self.token}")

    def post(self, path, body=None, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        return self.send("POST", path, body, Authorization=f"Bearer {self.token}", **headers)

    def submit(self, path, fields=(), **headers):
        return self.post(path, urlencode(fields), Content_Type=_FORM, **headers)

    @cached_property
    def session(self):
        """Headers with a session, which is where notices wait for the next page."""
        answer = self.send("POST", "/sign-in", f"token={self.token}", Content_Type=_FORM)
        return {"Cookie": answer.headers["Set-Cookie"].partition(";")[0], "Origin": self.url}

    def press(self, path, fields=()):
        """Submits a form as a browser does, and gives the page that it ends on."""
        answer = self.submit(path, fields, **self.session)
        if answer.status != 303:
            return answer
        return self.send("GET", answer.headers["Location"], **self.session)

    def upload(self, path, filename, content, fields, **headers):
        parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in fields.items()]
        parts.append(f'name="file"; filename="{filename}"\r\n\r\n'.encode() + content)
        body = b"".join(b"--cut\r\nContent-Disposition: form-data; %s\r\n" % p for p in parts)
        headers["Content_Type"] = "multipart/form-data; boundary=cut"
        return self.post(path, body + b"--cut--", **headers)

    def form(self, path):
        return self.get(path).form(path)

    def create(self, name, *seeds):
        answer = self.post("/api/jobs", {"name": name, "seeds": seeds or ["http://site.test/"]})
        assert answer.status == 201, answer.body
        return self.jobs / name

    def job(self, name):
        return self.get(f"/api/jobs/{name}").json

    def wait_for(self, name, state):
        def reached():
            time.sleep(0.05)
            return (job := self.job(name))["state"] == state and job

        return wait_until(reached)
