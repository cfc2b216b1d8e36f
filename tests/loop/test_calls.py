"""Isolated calls behave like an import, for plain data and arrays."""

import collections
import dataclasses
import enum
import pickle
import struct
import tracemalloc
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.loop.scoring.calls import assay_columns as columns
from assay.loop.scoring.calls import assay_wire as wire

ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
PLAIN = st.recursive(
    ATOMS | st.complex_numbers(allow_nan=False) | st.frozensets(st.integers(0, 7)),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS | st.tuples(ATOMS), inner)
    ),
    max_leaves=10,
)


def packed(value):
    return b"".join(columns.pack(value, wire.describe_column))


def unpacked(message):
    return columns.unpack(message, wire.rebuild_column)


def as_result(value):
    return unpacked(packed(value))


def as_argument(value):
    return wire.unpickle_request(wire.pickle_request(value, lambda _: None), None)


def forged(tag, data):
    """What arrives if the candidate describes an object as it likes."""
    return unpacked(b"".join(columns.pack(object(), lambda _: [(tag, data)])))


BOTH_WAYS = pytest.mark.parametrize("crossed", [as_argument, as_result])


@BOTH_WAYS
@settings(derandomize=True, deadline=None)
@given(PLAIN, PLAIN)
def test_plain_data_crosses_unchanged(crossed, one, other):
    for value in (one, [one, other] * 10, [{"a": one, "b": (other, "\0\ud800")}] * 20):
        assert repr(crossed(value)) == repr(value)


@BOTH_WAYS
@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3).T,
        np.arange(6)[::2],
        np.zeros((0, 2), "i2"),
        np.array(3),
        np.float32(1.5),
        np.array(["é", "bc"]),
        np.array(["2020-01-01"], "M8[D]"),
        list(np.arange(3.0)),
        [np.int8(1), np.float64(2), 3, np.str_("a"), np.ones(1)],
    ],
    ids=repr,
)
def test_arrays_cross_unchanged(crossed, array):
    assert repr(crossed([array, 10**5000 - 1])[0]) == repr(array)


@BOTH_WAYS
def test_an_array_arrives_as_a_copy_that_can_be_written(crossed):
    assert crossed(np.frombuffer(bytes(8))).flags.writeable


@BOTH_WAYS
def test_a_subclass_crosses_as_its_base(crossed):
    values = [collections.Counter("aa"), *(type("Own", (kind,), {})("1") for kind in (list, str, int, float))]
    assert repr(crossed(values)) == "[{'a': 2}, ['1'], '1', 1, 1.0]"


@BOTH_WAYS
def test_objects_do_not_cross(crossed):
    for value in (object(), np.array([object()]), iter([]), len, int):
        with pytest.raises(TypeError, match="cannot cross"):
            crossed(value)


@pytest.mark.parametrize(
    ("tag", "data"),
    [
        ("array", ("|O8", (1,), bytes(8))),
        ("array", ("<M8[0s]", (1,), bytes(8))),
        ("array", ("<f8", range(10**12), bytes(8))),
        ("array", range(10**12)),
        ("complex", range(10**12)),
        ("named", (("a",), range(10**12))),
        ("reference", ("function", 1)),
    ],
)
def test_a_forged_object_is_refused(tag, data):
    def describe(values):
        if type(values[0]) is range:
            return wire.describe_column(values)
        return [(tag, data)]

    with pytest.raises(ValueError, match=r"no plain data|no shape|malformed"):
        unpacked(b"".join(columns.pack(object(), describe)))


def test_a_tuple_too_deep_to_hash_is_refused():
    def holding_one(kind):
        return struct.pack("=BQI", columns.CODES[kind], 4, 1)

    with pytest.raises((ValueError, RecursionError)):
        unpacked(holding_one(set) + holding_one(tuple) * 500_000 + packed(1))


@settings(derandomize=True, deadline=None)
@given(PLAIN, st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_reply_takes_no_more_memory_than_its_size_warrants(value, changes):
    message = bytearray(packed([value, range(3), np.ones(2), [None] * 20]))
    for place, byte in changes:
        message[place % len(message)] = byte
    tracemalloc.start()
    with suppress(Exception):
        unpacked(bytes(message))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000 + 100 * len(message)


@pytest.mark.slow
@pytest.mark.thorough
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


@BOTH_WAYS
def test_records_cross_as_data(crossed):
    found = crossed(Found(Point(1, 2), Move.UP, Fraction(1, 10**30)))
    assert (found.at, found.at.y, found.move, found.share) == ((1, 2), 2, Move.UP, Fraction(1, 10**30))
    assert type(pickle.loads(pickle.dumps(found)).at) is tuple


def test_a_forged_message_sets_no_special_attribute_and_refers_to_nothing():
    assert vars(forged("record", {"__array_interface__": 1, "x": 2})) == {"x": 2}
    assert vars(forged("named", (("__array_interface__", "x"), (1, 2)))) == {"x": 2}
    assert vars(forged("enum", ("os", "environ", "HOME", 1))) == {"name": "HOME", "value": 1}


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


def metrics_of(project, solve, scorer):
    project.write({"solve.py": solve, "score.py": scorer})
    score = {"isolate": ["solve.py"], "command": "python score.py", "metric": "score", "direction": "max"}
    project.task(edit=["solve.py"], score=score).tries("true").run(code=1)
    return project.log()[0]["metrics"]


def test_every_clock_of_the_scorer_counts_the_work_and_leaves_out_the_crossing(project):
    solve = """
        import time
        def work(values):
            time.sleep(0.05)
        """
    scorer = """
        import time, timeit
        from time import perf_counter as early, time_ns
        def real():
            return time.clock_gettime(time.CLOCK_MONOTONIC)
        class SlowToPack(list):
            def __iter__(self):
                time.sleep(0.1)
                return iter([])
        class Timer:
            clock = time.monotonic
        def by_default(clock=time.perf_counter):
            return clock()
        def main():
            from time import monotonic as local, time as enclosed
            import solve
            clocks = {
                "early": early, "local": local, "enclosed": lambda: enclosed(), "default": by_default,
                "in_class": Timer().clock, "timeit": timeit.Timer().timer, "time": time.time,
                "ns": lambda: time_ns() / 1e9, "process": time.process_time, "thread": time.thread_time,
            }
            began = real()
            before = {name: clock() for name, clock in clocks.items()}
            solve.work(SlowToPack())
            for name, clock in clocks.items():
                print(f"{name}: {clock() - before[name]}")
            print("score:", real() - began)
        main()
        """
    metrics = metrics_of(project, solve, scorer)
    real = metrics["score"]
    read = {name: seconds for name, seconds in metrics.items() if name != "score" and "assay." not in name}
    assert len(read) == 10
    assert {name: seconds for name, seconds in read.items() if not 0.049 <= seconds <= real - 0.099} == {}


@pytest.mark.slow
def test_a_candidate_cannot_move_its_work_to_where_the_clock_stands_still(project):
    solve = """
        import builtins, sys, threading, time
        def work():
            began = time.thread_time()
            while time.thread_time() < began + 0.1:
                pass
        class Lazy(list):
            def __iter__(self):
                work()
                return iter([])
        def lazy(values):
            return [Lazy()]
        def patching(values):
            time.perf_counter_ns = time.process_time_ns = lambda: 0
            return [Lazy()]
        def begin():
            global thread
            thread = threading.Thread(target=work)
            thread.start()
        def finish(values):
            thread.join()
        def tamper():
            wire = sys.modules["__main__"].wire
            unpickle = wire.unpickle_request
            wire.unpickle_request = lambda *given: (time.sleep(0.1), unpickle(*given))[1]
        def lie():
            sys.modules["__main__"].Channel.first._now = lambda: 2**62
        def nothing(values):
            pass
        """
    scorer = """
        import time
        import solve
        class SlowToPack(list):
            def __iter__(self):
                time.sleep(0.15)
                return iter(range(10_000))
        def report(name, call):
            began = time.perf_counter()
            call()
            print(f"{name}: {time.perf_counter() - began}")
        report("lazy", lambda: solve.lazy(SlowToPack()))
        report("patching", lambda: solve.patching(SlowToPack()))
        report("thread", lambda: (solve.begin(), solve.finish(SlowToPack())))
        solve.lie()
        report("lying", solve.work)
        solve.tamper()
        report("score", lambda: solve.nothing([1]))
        """
    metrics = metrics_of(project, solve, scorer)
    assert [name for name in ("lazy", "patching", "thread", "lying", "score") if metrics[name] < 0.09] == []
