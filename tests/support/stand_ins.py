"""Pages that stand in for a site, and ordinary pages that resemble them. All are invented."""

NAV = "<nav>" + "".join(f'<a href="/part/{n}">Part {n}</a>' for n in range(30)) + "</nav>"
BANNER = (
    '<div id="cookie-banner">We use cookies. To continue, accept them.<button>OK</button></div>'
)


def html(title, body, head=""):
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body>"


def notice(title, *paragraphs):
    return html(title, f"<h1>{title}</h1>" + "".join(f"<p>{each}</p>" for each in paragraphs))


def in_template(title, *paragraphs):
    main = f"<h1>{title}</h1>" + "".join(f"<p>{each}</p>" for each in paragraphs)
    footer = "<footer>The Heron Club was founded in 1931, and meets at the old mill.</footer>"
    return html(f"{title} | Heron Club", f"{NAV}<main>{main}</main>{footer}")


def check(nonce):
    return html(
        "Just a moment...",
        "<h1>Checking your browser before accessing the site.</h1><p>This process is automatic. "
        f"Your browser will redirect shortly.</p><p>Ray ID: {nonce}</p>"
        f'<script src="/challenge/{nonce}.js"></script><a href="/challenge/pass">Continue</a>',
        f'<meta http-equiv="refresh" content="5;url=/challenge/pass?n={nonce}">',
    )


PARKED = html(
    "site.test",
    "<h1>site.test</h1><p>This domain is for sale!</p><p>Make an offer today. Fast and secure "
    'transfer.</p><a href="/offer">Buy now</a>',
)
CONSENT = html(
    "Before you continue",
    "<h1>We value your privacy</h1><p>We and our partners use cookies to store information on "
    "your device, and to show adverts.</p><form method=post><button>Accept</button></form>",
)
SOFT_404 = in_template("Page not found", "Sorry, we could not find the page you were looking for.")
