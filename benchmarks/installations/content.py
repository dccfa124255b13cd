"""The articles and files that every installation is filled with. They are the same on each run."""

import re
import struct
import zlib
from random import Random
from typing import NamedTuple

#: For each language, the words of each kind, and the forms of sentence that they are put into.
_WORDS = {
    "en": {
        "title": """Puffin Tern Raven Eider Fulmar Plover Snipe Whimbrel Godwit Merlin Ptarmigan
            Redwing Skua Kittiwake Razorbill Guillemot Delete Edit Gannet Garefowl""",
        "category": "Cliffs Moors Shores",
        "tag": "migration nesting winter ringing folklore",
        "noun": """colony ledge burrow flock chick clutch warden farmer harbour lighthouse storm
            tide meadow marsh glacier river estuary island survey ledger parish trawler fox mink
            herring capelin feather wing beak nest egg cliff beach lagoon heath valley spring
            winter census museum student vicar ferry rope net barn orchard volcano fog current
            shoal cave ridge pasture village council diary photograph map fence road""",
        "adjective": """northern sheltered steep crowded quiet early late young wary restless grey
            rocky shallow distant famous forgotten narrow windy fertile barren scarce abundant
            hungry patient careful sudden mild bitter ancient modern coastal inland muddy bright
            lonely noisy small enormous frozen flooded""",
        "verb": """reached avoided followed sheltered crossed disturbed outlasted replaced fed
            threatened recorded surrounded revealed hid attracted divided protected overlooked
            delayed changed supplied emptied joined passed surprised described damaged restored
            marked doubled approached abandoned circled watched""",
        "link": "near beyond beside under above behind before after without despite along toward",
        "forms": [
            "the {adjective} {noun} {verb} the {noun} {link} the {adjective} {noun}",
            "in {year} one {noun} {verb} every {adjective} {noun} {link} its {noun}",
            "{link} the {noun}, some {adjective} {noun} {verb} another {noun}, and {verb} it again",
            "no {noun} {verb} that {adjective} {noun} until {year}, when the {noun} {verb} both",
            "their {noun} was {adjective}, but our {adjective} {noun} {verb} the {noun}",
        ],
    },
    "is": {
        "title": """Lundi Kría Hrafn Æðarfugl Fýll Heiðlóa Hrossagaukur Spói Jaðrakan Smyrill Rjúpa
            Skógarþröstur Skúmur Rita Álka Langvía Óðinshani Þórshani Súla Geirfugl""",
        "category": "Bjargfuglar Mófuglar Fjörufuglar",
        "tag": "farflug varp vetur merkingar þjóðtrú",
        "noun": """byggðin syllan holan hópurinn unginn vörðurinn bóndinn höfnin vitinn stormurinn
            flóðið túnið mýrin jökullinn áin ósinn eyjan talningin sóknin togarinn refurinn
            minkurinn síldin loðnan fjöðrin vængurinn goggurinn hreiðrið eggið bjargið fjaran
            lónið heiðin dalurinn vorið safnið neminn presturinn ferjan kaðallinn netið hlaðan
            eldfjallið þokan straumurinn hellirinn þorpið dagbókin myndin kortið girðingin""",
        "adjective": """oft sjaldan snemma seint hægt hratt aftur loksins stundum alltaf varla
            skyndilega smám líklega víða lengi nýlega árlega daglega óvænt greinilega næstum""",
        "verb": """birtist hvarf stækkaði minnkaði breyttist færðist fannst sást beið þagnaði
            lifnaði fraus þiðnaði fylltist tæmdist skemmdist opnaðist lokaðist gleymdist hækkaði
            lækkaði kólnaði hlýnaði fór kom stóð féll reis hreyfðist róaðist""",
        "link": "þegar meðan en og þótt enda nema uns ef því",
        "forms": [
            "{noun} {verb} {adjective} {link} {noun} {verb} {adjective} fyrir norðan",
            "árið {year} {verb} {noun} {adjective}, {link} {noun} {verb} ekki",
            "{adjective} {verb} {noun}, {link} {noun} og {noun} {verb} um haustið",
            "sagt er að {noun} {verb} {adjective} eftir {year} {link} {noun} {verb}",
        ],
    },
}


class Revision(NamedTuple):
    """One version of an article."""

    paragraphs: list[str]
    #: A phrase at its end that no other revision or article has.
    marker: str


class Article(NamedTuple):
    """A page. The last of its revisions is the current one."""

    title: str
    category: str
    tags: list[str]
    revisions: list[Revision]
    #: The titles of the articles that it links to, and the names of the files that it shows.
    related: list[str]
    files: list[str]
    comments: list[str]

    @property
    def marker(self):
        return self.revisions[-1].marker.encode()


def prose(topic, sentences=4, language="en"):
    """A paragraph that depends on the topic alone."""
    random, words = Random(topic), _WORDS[language]

    def word(match):
        kind = match[1]
        return str(random.randint(1850, 2020)) if kind == "year" else random.choice(lists[kind])

    lists = {kind: text.split() for kind, text in words.items() if kind != "forms"}
    forms = random.choices(words["forms"], k=sentences)
    return " ".join(re.sub(r"{(\w+)}", word, form).capitalize() + "." for form in forms)


def articles(language="en"):
    """Twenty articles. The last is the orphan, to which no other links."""
    titles, categories, tags = (
        _WORDS[language][key].split() for key in ("title", "category", "tag")
    )
    found = []
    for number, title in enumerate(titles):
        random = Random(title)
        paragraphs = [prose(f"{title} {n}", language=language) for n in range(random.randint(2, 4))]
        revisions = []
        for version in range(3 if number % 4 == 0 else 1):
            paragraphs = [*paragraphs, prose(f"{title} edit {version}", language=language)]
            marker = f"Ring number {random.randrange(10**6, 10**7)}"
            revisions.append(Revision([*paragraphs, f"{marker}."], marker))
        related = random.sample([other for other in titles[:-1] if other != title], 3)
        files = list(FILES)[number // 5 :][:1] if number % 5 == 0 else []
        comments = [prose(f"{title} comment {n}", 2, language) for n in range(number % 3)]
        category, its_tags = categories[number % len(categories)], random.sample(tags, 2)
        found.append(Article(title, category, its_tags, revisions, related, files, comments))
    return found


def _picture(name, width=640, height=480):
    """A PNG of coloured stripes, large enough to be given thumbnails."""
    random = Random(name)
    stripes = (b"\0" + random.randbytes(3) * width for _ in range(height // 20))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(row * 20 for row in stripes)),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _document(text):
    """A PDF of one line."""
    stream = f"BT /F 9 Tf 20 800 Td ({text}) Tj ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    return f"{body}{table}trailer<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


FILES = {name: _picture(name) for name in ("ledge.png", "burrow.png", "flock.png")}
FILES["census.pdf"] = _document(prose("census", 1))


def write_files(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
