"""Measures a rendered page: whether it is blank, and how far it differs from another."""

from collections import Counter
from io import BytesIO

from PIL import Image, ImageChops

#: Of 255 levels of a colour, this many can differ without a reader noticing.
_UNNOTICED = 16
#: A page without words is blank if no more of it is drawn on than a spinner would take.
_MOST_DRAWN = 0.005


def is_blank(png: bytes, text: str) -> bool:
    """Whether the first screen shows nothing. `text` is the page's visible text."""
    shades = Image.open(BytesIO(png)).convert("L").histogram()
    drawn = 1 - max(shades) / sum(shades)
    return drawn <= (0 if text.strip() else _MOST_DRAWN)


def picture_change(one: bytes, other: bytes) -> float:
    """The share of the pixels that differ between two PNGs of one size."""
    images = (Image.open(BytesIO(png)).convert("RGB") for png in (one, other))
    red, green, blue = ImageChops.difference(*images).split()
    levels = ImageChops.lighter(ImageChops.lighter(red, green), blue).histogram()
    return _rounded(sum(levels[_UNNOTICED + 1 :]) / sum(levels))


def text_change(one: str, other: str) -> float:
    """The share of two texts' words that only one of them has."""
    ones, others = Counter(one.split()), Counter(other.split())
    unshared = (ones - others).total() + (others - ones).total()
    return _rounded(unshared / max(ones.total() + others.total(), 1))


def _rounded(share: float) -> float:
    """To a thousandth, but never to nothing."""
    return share and max(round(share, 3), 0.001)
