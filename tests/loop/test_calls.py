"""Isolated calls behave like an import, for plain data and arrays."""

import io
import struct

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
