"""What every isolating back end must do."""

import os
import platform
import resource
import signal
import socket
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from containers import ENGINES, THOROUGH, image_for
from support import alive, eventually, require, unique_sleep

from assay import plugins
from assay.core.ledger.store import file_system
from assay.errors import AssayError
from assay.sandbox import AUTOMATIC, Door, Image, Step, access, open_sandbox
from assay.sandbox.backends import bubblewrap, landlock, seccomp
from assay.sandbox.files.toolchain import reach


@pytest.fixture(params=[*AUTOMATIC, *(pytest.param(*each.values, marks=THOROUGH) for each in ENGINES)])
def backend(request):
    if request.param in AUTOMATIC:
        with plugins.load("sandbox", request.param)() as sandbox:
            fault = sandbox.fault()
        require(fault is None, f"{request.param}: {fault}")
    return request.param


@pytest.fixture
def image(backend):
    return None if backend in AUTOMATIC else Image(image_for(backend))


@pytest.fixture
def sandbox(backend, image):
    with open_sandbox(backend) as sandbox:
        yield sandbox


@pytest.fixture
def step(tmp_path, image):
    work = tmp_path / "work"
    work.mkdir()
    path = "" if image else os.environ["PATH"]

    def make(command, read=(), hide=(), **options):
        read = (*reach([], path), *map(str, read))
        hide = tuple(map(str, hide))
        return Step(command, str(work), {"PATH": path}, read, (str(work),), hide, image=image, **options)

    return make


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "open.txt").write_text("open")
    (folder / "key.txt").write_text("secret")
    (folder / "labels" / "shown").mkdir(parents=True)
    (folder / "labels" / "cat.txt").write_text("secret")
    (folder / "labels" / "shown" / "note.txt").write_text("shown")
    return folder


def python(code):
    return f"python -S - <<'END'\n{textwrap.dedent(code)}\nEND"


def test_output_status_and_files_come_back(sandbox, step, tmp_path):
    outcome = sandbox.run(step("echo out; printf 'bad \\377' >/dev/stderr; echo made >file; exit 3"))
    assert (outcome.ended, outcome.code, outcome.stdout, outcome.stderr) == ("exit", 3, "out\n", "bad \ufffd")
    assert (tmp_path / "work/file").read_text() == "made\n"


def test_a_signal_is_named(sandbox, step):
    assert sandbox.run(step("kill -SEGV $$")).cause == "was killed (Segmentation fault)"


def test_the_environment_is_cleared(backend, step, monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", "hunter2hunter2")
    with open_sandbox(backend) as sandbox:
        outcome = sandbox.run(step("env; cat /proc/$PPID/environ /proc/1/environ"))
    assert "PATH=" in outcome.stdout
    assert "hunter2" not in outcome.output


def test_only_what_is_given_can_be_read(sandbox, step, data):
    assert not sandbox.run(step(f"cat {data}/open.txt")).ok
    assert sandbox.run(step(f"cat {data}/open.txt", read=[data])).stdout == "open"


@pytest.mark.parametrize(
    "attempt", ["echo x >>open.txt", "touch new", "rm open.txt", "mv open.txt moved", "truncate -s0 open.txt"]
)
def test_what_is_read_cannot_be_changed(sandbox, step, data, attempt):
    assert not sandbox.run(step(f"cd {data} && {attempt}", read=[data])).ok
    assert sorted(path.name for path in data.iterdir()) == ["key.txt", "labels", "open.txt"]
    assert (data / "open.txt").read_text() == "open"


def test_the_deepest_rule_decides(sandbox, step, data):
    rules = {"read": [data, data / "labels/shown"], "hide": [data / "labels", data / "key.txt"]}
    look = f"cd {data}; cat open.txt labels/shown/note.txt key.txt labels/cat.txt; ls labels"
    assert sandbox.run(step(look, **rules)).stdout.removesuffix("shown\n") == "openshown"


def test_links_lead_to_nothing_hidden(sandbox, step, data):
    look = f"ln -s {data}/key.txt soft; ln {data}/key.txt hard; cat soft hard /proc/$PPID/root{data}/key.txt"
    assert sandbox.run(step(look, read=[data], hide=[data / "key.txt"])).stdout == ""


@pytest.mark.parametrize("computes", [False, True])
def test_no_capability_is_left(sandbox, step, computes):
    assert sandbox.run(step("grep CapEff /proc/self/status", computes=computes)).stdout.split() == [
        "CapEff:",
        "0" * 16,
    ]


def test_the_systems_secrets_are_hidden(sandbox, step):
    assert sandbox.run(step("cat /etc/passwd")).ok
    assert sandbox.run(step("cat /etc/shadow")).stdout == ""


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize(("network", "computes"), [(False, False), (False, True), (True, True)])
def test_network_is_off_unless_asked_for(sandbox, step, kind, network, computes):
    with socket.socket(socket.AF_INET, kind) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        if kind == socket.SOCK_STREAM:
            server.listen()
        call = f"import socket; s = socket.socket(2, {kind}); s.connect({server.getsockname()}); s.send(b'x')"
        sandbox.run(step(python(call), network=network, computes=computes))
        try:
            reached = bool(
                server.accept()[0].close() or True if kind == socket.SOCK_STREAM else server.recv(1)
            )
        except BlockingIOError:
            reached = False
    assert reached == network


def test_a_door_opens_to_one_server_alone(sandbox, step, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("d") / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(path, family=socket.AF_UNIX) as unix,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):

        def greet(server):
            with suppress(OSError), server.accept()[0] as caller:  # only one of the two is called
                caller.sendall(b"hello")

        for server in (tcp, unix):
            threading.Thread(target=greet, args=[server], daemon=True).start()
        code = f"""
            import socket
            print(socket.create_connection({tcp.getsockname()}).recv(5))
            print(socket.socket().connect_ex({other.getsockname()}) != 0)
            """
        outcome = sandbox.run(step(python(code), door=Door(tcp.getsockname()[1], path)))
    fenced = not any("TCP connections" in gap for gap in sandbox.unenforced(door=True))
    assert outcome.stdout.split() == ["b'hello'", str(fenced)], outcome.stderr


def test_time_is_limited(sandbox, step):
    mark = unique_sleep()
    outcome = sandbox.run(step(f"trap '' TERM; sleep {mark} & sleep {mark}", seconds=0.3))
    assert outcome.ended == "timeout"
    assert not alive(mark)


def test_memory_is_measured_and_limited(sandbox, step, image):
    hold = python("import time; held = b'x' * 150 * 2**20; time.sleep(SECONDS)")
    assert sandbox.run(step("true")).memory_mb < 30
    assert 150 < sandbox.run(step(hold.replace("SECONDS", "0.5" if image else "0"))).memory_mb < 200
    assert sandbox.run(step(hold.replace("SECONDS", "60"), memory_mb=100)).ended == "memory"


def test_memory_is_limited_across_processes(sandbox, step):
    code = "import os, time; os.fork(); os.fork(); held = b'x' * 60 * 2**20; time.sleep(60)"
    assert sandbox.run(step(python(code), memory_mb=150)).ended == "memory"


MAP = "import mmap, os, time; size = 200 * 2**20; "
READ_ALL = "; sum(pages[at] for at in range(0, size, 4096))"
FILL = "\nfor at in range(0, size, 4096): pages[at] = 1"
WRITE = "\nfor _ in range(200): os.write(file, b'x' * 2**20); time.sleep(0.002)"
HELD = {
    "shared pages": "pages = mmap.mmap(-1, size)" + FILL,
    "a private copy": "pages = mmap.mmap(os.open(DATA, os.O_RDONLY), size, access=mmap.ACCESS_COPY)" + FILL,
    "a file mapped for writing": (
        "file = os.open('own', os.O_RDWR | os.O_CREAT); os.truncate(file, size); pages = mmap.mmap(file, size)"
        + FILL
    ),
    "a memfd": "import ctypes; file = ctypes.CDLL(None).memfd_create(b'', 0)" + WRITE,
    "a file in /dev/shm": "os.system(f'head -c {size} /dev/zero 1<>' + SHM)",
    "a thread that outlives the first": (
        "import ctypes, threading\n"
        "def hold(): time.sleep(0.1); held = b'x' * size; time.sleep(60)\n"
        "threading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(0)"
    ),
}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A data set of 200 MB on disk."""
    folder = tmp_path_factory.mktemp("large")
    require(file_system(folder) != "tmpfs", "the temporary folder is not on a disk")
    with open(folder / "data", "wb") as file:
        file.truncate(200 * 2**20)
    return folder / "data"


@pytest.mark.parametrize("then", ["os._exit(0)", "pages.close(); time.sleep(0.15)", "time.sleep(0.25)"])
def test_a_mapped_file_is_not_memory(sandbox, step, large, then):
    code = f"{MAP}pages = mmap.mmap(os.open('{large}', os.O_RDONLY), size, prot=mmap.PROT_READ){READ_ALL}; {then}"
    outcome = sandbox.run(step(python(code), read=[large], memory_mb=100))
    assert outcome.ok, outcome


def test_a_short_peak_is_seen_beside_a_mapped_file(sandbox, step, large, image):
    lives_on = "time.sleep(0.5); " if image else ""  # in a container, an ended process has left no mark
    code = f"{MAP}pages = mmap.mmap(os.open('{large}', os.O_RDONLY), size, prot=mmap.PROT_READ){READ_ALL}"
    outcome = sandbox.run(step(python(f"{code}; b'x' * 80 * 2**20; {lives_on}os._exit(0)"), read=[large]))
    assert 80 < outcome.memory_mb < 100


@pytest.mark.parametrize("way", HELD)
def test_memory_counts_however_it_is_held(sandbox, step, large, way):
    shm = f"/dev/shm/assay-test-{unique_sleep()}"
    code = MAP + HELD[way].replace("DATA", repr(str(large))).replace("SHM", repr(shm)) + "\ntime.sleep(60)"
    try:
        outcome = sandbox.run(step(python(code), read=[large], memory_mb=150, computes=True, seconds=20))
    finally:
        Path(shm).unlink(missing_ok=True)
    assert outcome.ended == "memory", outcome


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_closed_files_in_the_sandboxes_own_folders_are_memory(sandbox, step):
    fill = "for folder in /tmp /dev/shm /; do head -c 60M /dev/zero >$folder/held; done; sleep 60"
    assert sandbox.run(step(fill, memory_mb=150, seconds=20)).ended == "memory"


def test_shared_memory_counts_once(sandbox, step):
    code = """
        import mmap, os, tempfile, time
        file = tempfile.TemporaryFile(dir="/dev/shm")
        file.truncate(size := 100 * 2**20)
        pages = mmap.mmap(file.fileno(), size)
        os.fork()
        for at in range(0, size, 4096):
            pages[at] = 1
        time.sleep(0.5)
        """
    assert 100 < sandbox.run(step(python(code), computes=True)).memory_mb < 130


def test_without_network_a_step_reaches_itself_by_name(sandbox, step):
    require(bubblewrap.Bubblewrap().fault() is None, "user namespaces do not work")
    code = """
        import socket
        port = (server := socket.create_server(("", 0))).getsockname()[1]
        socket.create_connection((socket.getfqdn(), port))
        print(socket.gethostname())
        """
    assert sandbox.run(step(python(code), computes=True)).stdout == "localhost\n"


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_where_namespaces_are_refused_landlock_works_and_says_what_loopback_takes(backend, project):
    project.number().tries("echo 2 >x").task(score={"check": "python -c 'import socket; socket.socket()'"})
    # The limit is that of the new namespace alone.
    refusing = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "-"]
    require(subprocess.run([*refusing, "true"]).returncode == 0, "`unshare` does not work")
    assay = [sys.executable, "-m", "assay", "run", project.folder]
    assert (
        "Landlock gives no loopback"
        in subprocess.run([*refusing, *assay], capture_output=True, text=True).stderr
    )


def test_nvidias_driver_is_loaded_before_its_devices_are_listed(tmp_path, monkeypatch):
    helper = tmp_path / "nvidia-modprobe"
    helper.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/dev-uvm\n')
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(access, "GPUS", (f"{tmp_path}/dev-*",))
    monkeypatch.setattr(access, "UNIFIED_MEMORY", f"{tmp_path}/dev-uvm")
    access._wake_nvidia.cache_clear()
    assert access.gpus() == [f"{tmp_path}/dev-uvm"]
    (tmp_path / "dev-later").touch()
    assert len(access.gpus()) == 2
    assert (tmp_path / "dev-uvm").read_text() == "-u -c=0\n"


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.parametrize("restricted", ["0", "1"])
def test_it_is_said_why_bubblewrap_was_passed_over(backend, tmp_path, monkeypatch, restricted):
    said = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
    program = tmp_path / "bwrap"
    program.write_text(f"#!/bin/sh\necho '{said}' >&2; exit 1\n")
    program.chmod(0o755)
    setting = tmp_path / "setting"
    setting.write_text(f"{restricted}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SETTING", setting)
    with open_sandbox() as fallen_back, open_sandbox("landlock") as chosen:
        assert (fallen_back.name, chosen.passed_over) == ("landlock", None)
        assert said in fallen_back.passed_over
        assert ("bwrap-userns-restrict" in fallen_back.passed_over) == (restricted == "1")


def test_output_is_limited(sandbox, step):
    outcome = sandbox.run(step("yes", output_mb=1))
    assert outcome.ended == "output"
    assert len(outcome.stdout) < 4 * 2**20  # with what an engine had read ahead


def test_a_daemon_ends_with_its_step(sandbox, step):
    mark = unique_sleep()
    assert sandbox.run(
        step(f"(setsid sh -c 'touch up; exec sleep {mark}' &); until [ -e up ]; do :; done")
    ).ok
    assert not alive(mark)


def test_a_step_can_be_stopped_and_the_next_one_runs(sandbox, step):
    assert sandbox.start(step("sleep 60")).stop().ended == "stopped"
    assert sandbox.start(step("echo next")).stop(grace=60).stdout == "next\n"


def test_each_step_of_a_series_sees_the_present(sandbox, step, data):
    """A sandbox may be set up ahead of its step."""
    look = step(
        f'cat {data}/open.txt; echo " $A" >>/tmp/left; cat /tmp/left || echo " $A"', read=[data / "open.txt"]
    )
    for text in ("one", "two", "it's $three"):
        (data / "new").write_text(text)
        (data / "new").rename(data / "open.txt")
        for _ in range(2):
            assert sandbox.run(replace(look, env={**look.env, "A": text})).stdout == f"{text} {text}\n"


def test_steps_run_side_by_side(sandbox, step):
    meet = "touch {0}; until [ -e a -a -e b -a -e c ]; do sleep 0.01; done; echo {0}"
    with ThreadPoolExecutor(3) as pool:
        outcomes = pool.map(lambda name: sandbox.run(step(meet.format(name), seconds=60)), "abc")
    assert [outcome.stdout for outcome in outcomes] == ["a\n", "b\n", "c\n"]


def test_other_processes_are_out_of_reach(sandbox, step):
    with subprocess.Popen(["sleep", unique_sleep()]) as bystander:
        outcome = sandbox.run(step(f"kill -0 {bystander.pid}"))
        bystander.kill()
    assert outcome.ok == any(gap.startswith("signals") for gap in sandbox.unenforced())


def test_sockets_fit_in_a_deep_temporary_folder(sandbox, step, tmp_path):
    deep = tmp_path / "work" / ("d" * 80)
    deep.mkdir()
    code = (
        "import multiprocessing.connection as c, os; print(os.path.realpath((heard := c.Listener()).address))"
    )
    listen = step(python(code))
    assert sandbox.run(replace(listen, env={**listen.env, "TMPDIR": str(deep)})).stdout.startswith(str(deep))


def test_worker_pools_work(sandbox, step):
    code = "import multiprocessing as mp; print(mp.get_context('fork').Pool(2).map(abs, [-1, -2]))"
    assert sandbox.run(step(python(code), devices=True)).stdout == "[1, 2]\n"


@pytest.mark.parametrize("devices", [False, True])
def test_gpu_devices_are_passed_in_when_asked_for(sandbox, step, monkeypatch, devices):
    readable = (path for path in ("/dev/fuse", "/dev/net/tun", "/dev/kmsg") if os.access(path, os.R_OK))
    stand_in = next(readable, None)
    require(stand_in, "no device to stand in for a GPU")
    monkeypatch.setattr("assay.sandbox.access.gpus", lambda: [stand_in])
    assert sandbox.run(step(f"exec 3<{stand_in}", devices=devices)).ok == devices


@pytest.mark.parametrize("name", ["own", "none"])
def test_no_process_outlives_assay(backend, image, name, tmp_path):
    mark = unique_sleep()
    image = image if name == "own" else None
    code = f"""
        from assay.sandbox import Image, Step, open_sandbox
        step = Step("(setsid sleep {mark} &); sleep {mark}", "/", {{"PATH": "/usr/bin:/bin"}}, image={image!r})
        open_sandbox({backend if name == "own" else name!r}).run(step)
        """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)], start_new_session=True) as assay:
        eventually(lambda: len(alive(mark)) >= 2)
        os.killpg(assay.pid, signal.SIGKILL)
    eventually(lambda: not alive(mark), 10)


def test_isolation_is_never_dropped_unasked(monkeypatch):
    monkeypatch.setattr(bubblewrap.Bubblewrap, "fault", lambda self: "no namespaces")
    monkeypatch.setattr(landlock.Landlock, "fault", lambda self: None)
    assert open_sandbox().name == "landlock"
    monkeypatch.setattr(landlock.Landlock, "fault", lambda self: "an old kernel")
    with pytest.raises(AssayError, match=r"no namespaces.*an old kernel.*--sandbox none"):
        open_sandbox()


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.parametrize("abi", [1, 3, 5])
def test_an_older_landlock_confines_what_it_can_and_names_the_rest(backend, abi, step, data):

    older = landlock.Landlock()
    older.abi = min(abi, older.abi)
    with older as sandbox:
        assert not sandbox.run(step(f"cat {data}/key.txt")).ok
        assert "Address family" in sandbox.run(step(python("import socket; socket.socket()"))).stderr
        topics = {gap.partition(":")[0] for gap in sandbox.unenforced()}
    assert {"signals", "unix sockets"} <= topics
    assert ("truncation" in topics) == (older.abi < 3)


def test_a_stop_is_heard_right_behind_a_long_request(sandbox, step):
    assert sandbox.start(step(f"sleep 30 # {'x' * 70_000}")).stop().ended == "stopped"


def test_a_failure_shows_where_assay_was_started_ignoring_its_children(backend, step):
    with open_sandbox(backend) as sandbox:
        before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        try:
            running = sandbox.start(step("exit 3"))
        finally:
            signal.signal(signal.SIGCHLD, before)
        assert running.wait().code == 3


def test_a_step_is_watched_among_many_open_files(sandbox, step):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(hard > 2048, "too few files may be open")
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert sandbox.start(step("echo done")).stop(grace=60).stdout == "done\n"


def test_a_closed_sandbox_starts_nothing(sandbox, step):
    sandbox.close()
    with pytest.raises(AssayError, match="closed"):
        sandbox.run(step("true"))


def test_the_key_rings_are_out_of_reach(sandbox, step):
    keyctl = seccomp.CALLS["keyctl"][list(seccomp.ARCHITECTURES).index(platform.machine())]
    which_session_ring = f"import ctypes; print(ctypes.CDLL(None).syscall({keyctl}, 0, -3, 0))"
    assert sandbox.run(step(python(which_session_ring))).stdout == "-1\n"


@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
@pytest.mark.parametrize("slow", ["renice -n 5 -p $!", "chrt --idle -p 0 $!", "ionice -c 3 -p $!"])
def test_a_step_lowers_no_priority_but_its_own(sandbox, step, slow):
    assert sandbox.run(step("nice -n 1 chrt --batch 0 ionice -c 3 true")).output == ""
    assert "Permission denied" in sandbox.run(step(f"sleep 60 & {slow}")).stderr


def test_two_steps_talk_through_a_pipe(sandbox, step, tmp_path):
    server = step('while read -r line && [ -n "$line" ]; do echo "got $line"; done <pipe')
    served, called = sandbox.serve(server, step("echo one >pipe"), f"{tmp_path}/work/pipe", grace=60)
    assert (served.ended, served.stdout, called.ok) == ("exit", "got one\n", True)


def test_steps_run_from_a_python_that_was_built_against_an_old_c_library(
    backend, step, tmp_path, monkeypatch
):
    """As conda's is."""
    old = tmp_path / "python"
    old.write_text(
        f"#!{sys.executable} -S\n"
        "import os, runpy, sys\n"
        "def refuse(*_, **__): raise NotImplementedError('setsid unavailable on this platform')\n"
        "os.posix_spawn = refuse\n"
        "vars(os).pop('memfd_create', 0), vars(os).pop('pidfd_open', 0)\n"
        "runpy.run_path(sys.argv[-1], run_name='__main__')\n"
    )
    old.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(old))
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with open_sandbox(backend) as sandbox:
        outcomes = [sandbox.run(step(f"echo {code}; exit {code}")) for code in range(3)]
    assert [(each.stdout, each.code) for each in outcomes] == [("0\n", 0), ("1\n", 1), ("2\n", 2)]
