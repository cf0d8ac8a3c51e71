"""A digest of objects in memory changes with whatever they reach, and with nothing else."""

import copy
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.files.object_digest import ObjectDigest

NOTEBOOK = """
import abc, dataclasses, enum, functools
import numpy as np

RATE, TABLE = 0.1, np.zeros(2000)
Mode = enum.Enum("Mode", {"fast": 1})

@functools.cache
def cached(): return "cached"

def closure(value): return lambda: value

class Base(abc.ABC):
    @property
    def size(self): return "size"
    @staticmethod
    def static(default="default"): return [RATE * each for each in TABLE]

@dataclasses.dataclass
class Mine(Base):
    names: frozenset = frozenset({"one", "two", "three"})
    def fit(self): return cached(), self.unused, Mode.fast

thing = Mine(), functools.partial(closure("held"))
unused = "unused"
"""


def digest_of(source):
    exec(source, names := {"__name__": "__main__"})
    digest = ObjectDigest(names["thing"])
    assert digest.obstacle is None
    return digest.key


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.1", "0.2"),
        ("np.zeros(2000)", "np.eye(1, 2000, 1000)[0]"),
        ('"fast": 1', '"fast": 2'),
        ("RATE * each", "RATE + each"),
        *((f'"{word}"', '"other"') for word in ("cached", "size", "default", "two", "held")),
    ],
)
def test_whatever_it_reaches_counts(old, new):
    assert digest_of(NOTEBOOK.replace(old, new)) != digest_of(NOTEBOOK)


def test_layout_other_names_and_being_copied_do_not_count():
    other = "\n\n# a comment" + NOTEBOOK.replace('"unused"', "3") + "import copy; copy.copy(Mine())"
    assert digest_of(other) == digest_of(NOTEBOOK)


def test_code_that_is_reached_by_its_name_is_an_obstacle():
    exec("def thing(): return globals()['helper']()", names := {"__name__": "__main__"})
    assert "globals" in ObjectDigest(names["thing"]).obstacle


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("a;'", max_size=2),
    lambda each: st.lists(each, max_size=3) | st.tuples(each, each),
    max_leaves=5,
)


@given(VALUES, VALUES)
def test_plain_values_have_the_same_digest_only_if_they_are_the_same(first, second):
    assert ObjectDigest(first).key == ObjectDigest(copy.deepcopy(first)).key
    assert (ObjectDigest(first).key == ObjectDigest(second).key) == (repr(first) == repr(second))


@pytest.mark.slow
def test_another_process_gets_the_same_digest():
    code = NOTEBOOK + "from agents.files.object_digest import *; print(ObjectDigest(thing).key)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == digest_of(NOTEBOOK)
