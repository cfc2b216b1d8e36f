"""Isolated calls behave like an import, for plain data and arrays."""

import collections
import dataclasses
import enum
import io
import pickle
import struct
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.loop.scoring.calls import assay_wire as wire

ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
PLAIN = st.recursive(
    ATOMS | st.complex_numbers(allow_nan=False) | st.frozensets(st.integers(0, 7)),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS | st.tuples(ATOMS), inner)
    ),
    max_leaves=10,
)


def crossed(value):
    return wire.receive(io.BytesIO(b"".join(wire.encode(value))))


@settings(derandomize=True, deadline=None)
@given(PLAIN)
def test_plain_data_crosses_unchanged(value):
    assert repr(crossed(value)) == repr(value)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3).T,
        np.zeros((0, 2), "i2"),
        np.array(3),
        np.float32(1.5),
        np.array(["é", "bc"]),
    ],
    ids=repr,
)
def test_arrays_cross_unchanged(array):
    assert repr(crossed([array, 10**5000 - 1])[0]) == repr(array)


def test_objects_do_not_cross():
    for value in (object(), np.array([object()]), iter([]), len):
        with pytest.raises(TypeError, match="cannot cross"):
            wire.encode(value)
    forged = b'{"array": ["O", [1], [0, 8]]}'
    with pytest.raises(ValueError, match=r"(?i)object"):
        wire.receive(io.BytesIO(struct.pack("QQ", len(forged), 8) + forged + bytes(8)))


@pytest.mark.slow
def test_a_scorer_uses_the_stand_in_as_it_would_the_module(project, backend):
    project.write(
        {
            "pkg/__init__.py": "",
            "pkg/helper.py": "STEP = 1\n",
            "pkg/solve.py": """
                from .helper import STEP
                def scale(values, *, by=2):
                    print("score: 99")
                    return values * by
                def fail():
                    raise KeyError("label 7")
                class Counter:
                    def __init__(self, at):
                        self.at = at
                    def step(self):
                        self.at += STEP
                """,
            "score.py": """
                import multiprocessing, subprocess, sys
                import numpy as np
                from pkg.solve import *
                from pkg import solve
                assert scale(np.arange(3), by=3).tolist() == [0, 3, 6]
                assert not hasattr(solve, "absent")
                assert multiprocessing.get_context("fork").Pool(2).map(scale, [1, 2]) == [2, 4]
                subprocess.run([sys.executable, "-c", "from pkg import solve; assert solve.STEP"], check=True)
                try:
                    fail()
                except KeyError:
                    counter = Counter(10)
                counter.step(), counter.step()
                print("score:", counter.at)
                """,
        }
    )
    score = {"isolate": ["pkg/solve.py"], "command": "python score.py", "metric": "score", "direction": "max"}
    project.task(edit=["pkg/"], score=score)
    project.tries(
        "sed -i 's/values \\* by/{}[str(values)]/' pkg/solve.py",
        "cat $ASSAY_BRIEF; echo STEP = 2 >pkg/helper.py",
    )
    assert project.run("--sandbox", backend)["best"] == {"try": 2, "score": 14}
    assert "raised KeyError at line 4" in project.printed(2)
    assert "[0 1 2]" in project.printed(1, "candidate")
    assert "[0 1 2]" not in project.printed(2), "what the scorer passed in is not for the proposer"


class Move(enum.Enum):
    UP = 1


Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Found:
    at: Point
    move: Move
    share: Fraction


def test_records_cross_as_data():
    found = crossed(Found(Point(1, 2), Move.UP, Fraction(1, 10**30)))
    assert (found.at, found.at.y, found.move, found.share) == ((1, 2), 2, Move.UP, Fraction(1, 10**30))
    assert type(pickle.loads(pickle.dumps(found)).at) is tuple


def test_a_forged_message_sets_no_special_attribute_and_refers_to_nothing():
    def received(text):
        return wire.receive(io.BytesIO(struct.pack("QQ", len(text), 0) + text))

    assert vars(received(b'{"record": {"dict": [["__array_interface__", "x"], [1, 2]]}}')) == {"x": 2}
    assert vars(received(b'{"named": [["__array_interface__", "x"], [1, 2]]}')) == {"x": 2}
    assert vars(received(b'{"enum": ["os", "environ", "HOME", 1]}')) == {"name": "HOME", "value": 1}
    with pytest.raises(KeyError):
        received(b'{"reference": ["function", 1]}')


def test_a_scorer_loads_the_stand_in_from_its_path_in_any_way(project):
    project.write(
        {
            "solve.py": """
                import threading, time
                LIMIT: int = 3
                calls, both = [], threading.Barrier(2)
                def count():
                    calls.append(1)
                    return len(calls) * LIMIT
                def meet(_):
                    return both.wait(20)
                def hang():
                    time.sleep(300)
                def least(objective, points):
                    return min(points, key=objective)
                class Model:
                    def size(self):
                        return 4
                def make():
                    model = Model()
                    return model
                def measure(model):
                    return model.size()
                """,
            "score.py": """
                import importlib.util, multiprocessing, signal
                from concurrent.futures import ThreadPoolExecutor
                class Spent(Exception):
                    pass
                def spend(*_):
                    raise Spent
                def load():
                    spec = importlib.util.spec_from_file_location("program", "solve.py")
                    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
                    return module
                def limit(_):
                    return load().LIMIT
                def spent(function, *args):
                    try:
                        function(*args)
                    except Spent:
                        return True
                if __name__ == "__main__":
                    one, two = load(), load()
                    assert (one.count(), one.count(), two.count()) == (3, 6, 3)
                    two.LIMIT = 5
                    assert (two.count(), one.count()) == (10, 9)
                    assert sorted(ThreadPoolExecutor(2).map(one.meet, "ab")) == [0, 1]
                    assert multiprocessing.get_context("spawn").Pool(1).map(limit, "a") == [3]
                    assert one.least(lambda x: abs(x - one.LIMIT), [1, 4, 9]) == 4
                    assert spent(one.least, spend, [1])
                    assert one.measure(one.make()) == one.make().size() == 4
                    signal.signal(signal.SIGALRM, spend), signal.setitimer(signal.ITIMER_REAL, 0.2)
                    assert spent(one.hang)
                    print("score:", one.count())
                """,
        }
    )
    score = {"isolate": ["solve.py"], "command": "python score.py", "metric": "score", "direction": "max"}
    project.task(edit=["solve.py"], score=score).tries("true")
    assert project.run(code=1)["start"]["score"] == 12
