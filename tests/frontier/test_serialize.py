"""What a request carries comes back as it went, and stored data runs nothing."""

import sys
from dataclasses import dataclass

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy import Request

from archivecrawl.frontier.serialize import RequestCodec, UnserializableRequest, loaded_subclass


@dataclass
class Book:
    title: str


class Spider:
    def parse(self):
        pass


HASHABLE = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.sampled_from(["", "list", "method", "þ"]),
    st.binary(),
    st.dates(),
    st.datetimes().map(lambda moment: moment.replace(fold=0)),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.uuids(),
)
VALUES = st.recursive(
    HASHABLE | st.builds(Book, st.just("Edda")) | st.frozensets(HASHABLE, max_size=1),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(HASHABLE, inner),
    max_leaves=8,
)


@given(VALUES)
def test_a_value_comes_back_with_its_types(value):
    plain = RequestCodec(Spider())
    stored = msgspec.json.encode(plain.dump(value))

    assert repr(plain.load(msgspec.json.decode(stored))) == repr(value)


@pytest.mark.parametrize("value", [object(), lambda: None, Spider().parse, "\udc80"])
def test_what_cannot_be_stored_is_refused(value):
    with pytest.raises(UnserializableRequest):
        RequestCodec(Spider()).dump(value)


@pytest.mark.parametrize(
    "stored",
    [["item", "pathlib:Path", {}], ["item", "this:Anything", {}], ["method", "__class__"]],
)
def test_stored_names_reach_only_loaded_items_and_the_spiders_methods(stored):
    with pytest.raises(UnserializableRequest):
        RequestCodec(Spider()).load(stored)
    assert "this" not in sys.modules


def test_a_stored_request_class_must_be_one():
    with pytest.raises(UnserializableRequest):
        loaded_subclass("pathlib:Path", Request)
