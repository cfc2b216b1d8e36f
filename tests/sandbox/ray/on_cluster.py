"""Steps and a loop on a real cluster. `test_cluster.py` runs these, in order, where only loopback exists."""

import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import loopback_cluster as loopback
import psutil
import pytest
from support import alive, eventually, unique_sleep

from assay.errors import AssayError
from assay.files import File
from assay.loop.run import run
from assay.progress import Progress
from assay.sandbox import Door, Step, open_sandbox
from assay.sandbox.backends.ray import fitness, store
from assay.sandbox.files.workspace import Workspace

ON_CLUSTER = f"auto@{loopback.ADDRESS}"
ROOT = Path(os.environ["LOOPBACK_CLUSTER"])


@pytest.fixture(scope="module")
def nodes():
    return loopback.start(cpus=2, gpus=2)


@pytest.fixture(scope="module")
def tools():
    """A folder on PATH that the nodes have too."""
    folder = ROOT / "tools"
    folder.mkdir()
    os.environ["PATH"] += f":{folder}"
    return folder


@pytest.fixture(scope="module")
def cluster(nodes, tools, tmp_path_factory):
    """Later jobs share its connection, and so find Ray's processes started."""
    with open_sandbox(
        f"auto@{loopback.ADDRESS}", ROOT / "jobs/job", tmp_path_factory.mktemp("scratch")
    ) as box:
        yield box


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def step(work):
    def make(command, read=(), hide=(), **options):
        paths = tuple(map(str, read)), (str(work),), tuple(map(str, hide))
        return Step(command, str(work), {"PATH": "/usr/bin:/bin"}, *paths, **options)

    return make


def node_of(mark, nodes):
    above = eventually(lambda: alive(mark))[0].parents()
    return next((node for node in nodes if psutil.Process(node.process.pid) in above), None)


def stored(nodes):
    return [path.read_bytes() for node in nodes for path in node.tmp.rglob("*") if path.is_file()]


def test_the_nodes_see_nothing_of_the_jobs_files(nodes, work):
    for node in nodes:
        its_root = f"/proc/{psutil.Process(node.process.pid).children()[0].pid}/root"
        assert os.path.exists(f"{its_root}{node.tmp}")
        assert not os.path.exists(f"{its_root}{work}")


def test_changes_come_back_and_nothing_else_is_touched(cluster, step, work):
    space = Workspace(work)
    space.lay({name: File(b"old\n") for name in ("same", "edited", "gone", "dir/file")})
    command = (
        "echo new >>edited; rm -r gone dir; echo x >dir; mkdir -p a/b; cp /bin/true a/b; ln -s /etc link"
    )
    outcome = cluster.run(step(f"{command}; mkfifo pipe; cat same; echo oh >&2; exit 3"))
    assert (outcome.code, outcome.stdout, outcome.stderr) == (3, "old\n", "oh\n")
    assert {*space.changes()} == {"edited", "gone", "dir", "dir/file", "a", "a/b", "a/b/true", "link", "pipe"}
    assert (work / "edited").read_text() == "old\nnew\n"
    assert (
        os.access(work / "a/b/true", os.X_OK) and (work / "link").is_symlink() and (work / "pipe").is_fifo()
    )
    space.lay({"same": File(b"now\n")})
    assert cluster.run(step("ls; cat same")).stdout == "same\nnow\n"


def test_data_travels_once_and_what_is_hidden_never(cluster, nodes, step, tmp_path):
    data = tmp_path / "data/labels/shown"
    data.mkdir(parents=True)
    (data / "note").write_text("shown\n")
    data = tmp_path / "data"
    (data / "big").write_bytes(os.urandom(size := store.BATCH_BYTES + 1000))
    (data / "key").write_text("a hidden key")
    (data / "labels/cat").write_text("a hidden label")
    rules = {"read": [data, data / "labels/shown"], "hide": [data / "labels", data / "key"], "worker": 0}
    look = step(f"cd {data}; wc -c <big; cat key labels/cat labels/shown/note; touch new || echo no", **rules)
    before = cluster.traffic["sent"]
    with ThreadPoolExecutor(2) as pool:
        cluster.run(step("true", worker=0))
        assert {outcome.stdout for outcome in pool.map(cluster.run, [look] * 3)} == {f"{size}\nshown\nno\n"}
    assert cluster.traffic["sent"] - before == size + len("shown\n")
    assert not any(b"a hidden" in content for content in stored(nodes))
    (data / "labels/shown/note").write_text("other\n")
    assert "other" in cluster.run(look).stdout
    assert cluster.traffic["sent"] - before == size + 2 * len("shown\n")


def test_data_that_changes_on_its_way_is_sent_again(cluster, step, tmp_path, monkeypatch):
    data = tmp_path / "data"
    data.write_text("first")

    def changing(sizes):
        if data.read_text() == "first":
            data.write_text("other")
        return store.batches(sizes)

    monkeypatch.setattr("assay.sandbox.backends.ray.shipping.batches", changing)
    assert cluster.run(step(f"cat {data}", [data], worker=0)).stdout == "other"


def test_a_large_output_comes_back_and_stays_on_its_node(cluster, step, work):
    size = store.BATCH_BYTES + 1000
    assert cluster.run(step(f"head -c {size} /dev/urandom >made", worker=0)).ok
    before = cluster.traffic.copy()
    assert cluster.run(step("sha256sum made", worker=0)).stdout[:64] == store.digest(f"{work}/made")
    assert cluster.traffic == before


@pytest.mark.parametrize("excess", ["truncate -s 1T sparse", "mkdir -p $(printf 'a/%.0s' $(seq 300))"])
def test_too_much_output_is_the_steps_fault(cluster, step, work, excess):
    assert cluster.run(step(excess, worker=0)).ended == "output"
    assert not os.listdir(work)


def test_workers_keep_to_their_nodes_with_a_gpu_each(cluster, nodes, step):
    def node_folder(worker):
        return re.search(r"node\d/tmp", cluster.run(step("cat /proc/self/mountinfo", worker=worker)).stdout)[
            0
        ]

    places = {worker: node_folder(worker) for worker in range(1, 7)}
    assert len(set(places.values())) == 2
    assert {worker: node_folder(worker) for worker in (2, 2, 6, 4, 1, 3, 5)} == places
    assert cluster.run(step("echo $CUDA_VISIBLE_DEVICES", worker=1)).stdout == "\n"

    sharing = max(([worker for worker in places if places[worker] == at] for at in places.values()), key=len)
    mark = unique_sleep()
    show = step(f"echo $CUDA_VISIBLE_DEVICES; exec sleep {mark}", devices=True)
    running = [cluster.start(replace(show, worker=worker)) for worker in sharing[:2]]
    eventually(lambda: len(alive(mark)) == 2)
    assert not running[0].ended()
    outcomes = [each.stop() for each in running]
    assert {(outcome.ended, outcome.stdout) for outcome in outcomes} == {
        ("stopped", "0\n"),
        ("stopped", "1\n"),
    }
    assert not alive(mark)


def test_two_steps_that_talk_share_a_node(cluster, step, work, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("the client's\n")
    server = step(f'while read -r line && [ -n "$line" ]; do echo "got $line"; done <pipe; cat {secret}')
    client = step(f"cat {secret} >pipe; grep assay-node /proc/self/mountinfo", [secret])
    served, called = cluster.serve(server, client, f"{work}/pipe", grace=60)
    assert served.stdout == "got the client's\n"
    assert "assay-node" in called.stdout


def test_what_talks_to_the_coordinator_runs_there(cluster, nodes, step, work, tmp_path):
    def runs_here(bound):
        running = cluster.start(replace(bound, command=f"sleep {(mark := unique_sleep())}"))
        node = node_of(mark, nodes)
        running.stop()
        return node is None

    path = f"{ROOT}/jobs/door"
    with socket.create_server(path, family=socket.AF_UNIX):
        assert runs_here(step("", door=Door(8099, path)))
        assert runs_here(step("", read=[path]))
    assert runs_here(step("", local=True))
    os.mkfifo(work / "pipe")
    assert not runs_here(step(""))
    with open(work / "pipe", "r+b", buffering=0):
        assert runs_here(step(""))
    assert any("runs on the coordinator" in gap for gap in cluster.unenforced(door=True))
    assert cluster.unenforced() == []


def test_a_node_without_bubblewrap_is_named_before_anything_runs(cluster, nodes, project):
    broken = nodes[1].bin / "bwrap"
    broken.write_text("#!/bin/sh\necho no namespaces here >&2; exit 1\n")
    broken.chmod(0o755)
    project.number().tries("echo 2 >x")
    try:
        with pytest.raises(AssayError, match=rf"{nodes[1].address}.* bubblewrap \(no namespaces here\)"):
            run(project.folder, Progress(), ON_CLUSTER)
    finally:
        broken.unlink()
    assert not project.events()


def test_a_node_with_another_assay_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(fitness, "build", lambda: "9.9")
    with pytest.raises(AssayError, match=r"the node .*\(127\.0\.0\.[34]\) has Assay .*this machine 9\.9"):
        open_sandbox(f"auto@{loopback.ADDRESS}", tmp_path, tmp_path)


def test_a_toolchain_that_a_node_lacks_is_named(cluster, step, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    (programs / "solver").touch(0o755)
    path = f"{programs}:{os.environ['PATH']}"
    monkeypatch.setenv("PATH", path)
    with open_sandbox(f"auto@{loopback.ADDRESS}", ROOT / "jobs/job", tmp_path) as box:
        assert "a node lacks solver" in box.unenforced()[0]
        with pytest.raises(AssayError, match=rf"the node .* lacks {programs}/solver"):
            box.run(replace(step("solver", [programs]), env={"PATH": path}))
    (programs / "python3").write_text("#!/bin/sh\necho torch-2.9\n")
    (programs / "python3").chmod(0o755)
    with pytest.raises(AssayError, match=r"the node .* lacks torch-2\.9"):
        open_sandbox(f"auto@{loopback.ADDRESS}", ROOT / "jobs/job", tmp_path)


def test_a_set_up_environment_and_isolated_calls_work_with_several_workers(cluster, project):
    scorer = "import made, solve\nprint('score:', made.FACTOR * solve.answer() + int(open('bonus').read()))"
    project.write({"solve.py": "def answer():\n    return 1\n", "score.py": scorer, "bonus": "100"})
    site = ".venv/bin/python -c 'import site; print(site.getsitepackages()[0])'"
    setup = f"python -m venv --without-pip .venv && echo FACTOR = 10 >$({site})/made.py"
    score = {"setup": setup, "command": "python score.py", "isolate": ["solve.py"]}
    project.task(edit=["solve.py"], private=["bonus"], score=score | {"metric": "score", "direction": "max"})
    project.tries("sed -i s/1/2/ solve.py", "sed -i s/1/0/ solve.py")
    status = run(project.folder, Progress(), ON_CLUSTER, workers=2)
    assert (status["best"], status["scoring"]) == ({"try": 1, "score": 120}, "isolated")
    assert {event.get("worker") for event in project.events("run")} == {None, 0, 1}


def test_under_uv_run_the_current_folder_is_not_uploaded(cluster, project):
    project.number().tries("echo 2 >x").write({"unseen.txt": "for the holdout alone"})
    project.task(holdout={"private": ["unseen.txt"]})
    uv_run = ["uv", "run", "--offline", "--no-project", "--python", sys.executable]
    assay = ["python", "-m", "assay", "run", "--json", "--ray", loopback.ADDRESS]
    # Without RAY_AUTH_MODE, Ray uses its token all the same.
    env = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_MODE"}
    ran = subprocess.run([*uv_run, *assay], cwd=project.folder, env=env, capture_output=True, text=True)
    assert not list((ROOT / "ray").rglob("unseen.txt"))
    assert ran.returncode == 0, ran.stderr
    assert "token authentication" not in ran.stdout
    assert project.status()["best"] == {"try": 1, "score": 2}


@pytest.mark.parametrize("token", [{}, {"RAY_AUTH_TOKEN": "0" * 32}])
def test_a_missing_or_wrong_token_is_named(cluster, project, token):
    project.number().tries("echo 2 >x")
    env = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_TOKEN"} | token
    assay = project.spawn("--ray", loopback.ADDRESS, env=env, stderr=subprocess.PIPE, text=True)
    assert "Copy ~/.ray/auth_token from the head" in assay.communicate()[1]
    assert assay.returncode == 1


def test_a_step_whose_supervisor_is_killed_runs_again(cluster, step, tools):
    gate = tools / "gate"
    gate.write_text("shut")
    running = cluster.start(
        step(f"[ ! -s {gate} ] || sleep {(mark := unique_sleep())}; echo through", [tools])
    )
    above = eventually(lambda: alive(mark))[0].parents()
    gate.write_text("")
    next(process for process in above if process.cmdline()[-1].endswith("supervisor/main.py")).kill()
    assert running.wait().stdout == "through\n"


def test_a_run_outlives_a_node_and_records_each_try_once(cluster, nodes, tools, project, capsys):
    gate = tools / "gate"
    gate.write_text("shut")
    wait = f"if grep -qx 3 x && [ -s {gate} ]; then sleep {(mark := unique_sleep())}; fi"
    project.number().task(score={"run": f"{wait}; cp x $ASSAY_OUT"}).tries(
        *(f"echo {x} >x" for x in (2, 3, 4))
    )
    killed = []

    def kill():
        with suppress(AssertionError):
            killed.append(node_of(mark, nodes))
            gate.write_text("")
            killed[0].kill()

    killer = threading.Thread(target=kill)
    killer.start()
    status = run(project.folder, Progress(), ON_CLUSTER)
    killer.join()
    assert killed and not alive(mark)
    assert capsys.readouterr().out == ""
    assert [(row["try"], row["metrics"]["score"]) for row in project.log()] == [
        (0, 1),
        (1, 2),
        (2, 3),
        (3, 4),
    ]
    runs = project.events("run")
    assert {event["status"] for event in runs} == {"ok"}
    assert len(
        {(event["try"], event["purpose"], event.get("index"), event["seed"]) for event in runs}
    ) == len(runs)
    assert status["best"] == {"try": 3, "score": 4} and status["gain"]["established"]

    cluster.close()
    assert not stored(node for node in nodes if node is not killed[0])
