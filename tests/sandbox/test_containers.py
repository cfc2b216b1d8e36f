"""Whole jobs in a container image. `test_conformance.py` holds each engine to what every back end must do."""

import os
import socket
import subprocess
import sys
import threading
import time

import pytest
from audits import Audit, experiment
from containers import ENGINES, NAME, image_for
from model_server import ModelServer, reading, shell_then_say
from support import alive, eventually, unique_sleep

from assay.sandbox import Door, Image, Step, open_sandbox

# Every Python that starts with this on its path lacks what macOS lacks, as far as Python can tell.
WITHOUT_LINUX = """
import fcntl, os, select, socket, sys, time
import ctypes, selectors, ssl, subprocess, sysconfig, uuid
sysconfig.get_config_vars()
import numpy, scipy.special, platformdirs, aiohttp
sys.platform = "darwin"
for module, names in {
    os: "O_PATH memfd_create pidfd_open sched_getaffinity sched_setaffinity getxattr pipe2 waitid",
    fcntl: "F_OFD_GETLK F_OFD_SETLK",
    time: "CLOCK_BOOTTIME",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
socket.TCP_KEEPALIVE = vars(socket).pop("TCP_KEEPIDLE")

def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(("/proc", "/sys")):
        raise FileNotFoundError(2, "No such file or directory", arguments[0])

sys.addaudithook(refuse)
"""


def test_an_image_needs_an_engine(project, monkeypatch):
    project.number().tries("echo 2 >x").task(sandbox={"image": "python:3.12"})
    assert "needs Podman, Docker or Apptainer" in project.refused("run", "--sandbox", "none")
    assert "--ray" in project.refused("run", "--ray", "auto")
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert "podman: it is not installed" in project.assay("run", code=1).err


@pytest.mark.parametrize("engine", ENGINES)
def test_a_loop_runs_on_the_images_programs_and_names_its_digest(project, engine):
    setup = (
        "python3 -m venv --without-pip .venv && printf 'echo 1' > .venv/bin/made && chmod +x .venv/bin/made"
    )
    project.number().tries("cat /etc/test-image && echo 2 >x").task(
        score={"setup": setup, "check": "made && ! command -v git"},
        sandbox={"image": image_for(engine)},
        budget={"runs": 12},
    )
    status = project.run("--sandbox", engine)
    assert (status["sandbox"], status["best"]["score"], status["gain"]["established"]) == (engine, 2, True)
    assert status["image"].startswith("sha256:") and status["image"][:19] in project.assay("status").out


@pytest.mark.slow
def test_a_dockerfile_cannot_copy_in_what_a_candidate_may_not_see(project):
    files = {"Dockerfile": f"FROM {image_for()}\nCOPY . /baked\n", "labels": "secret", "prod.env": "A=secret"}
    project.number().write(files).tries("echo 2 >x; ls /baked | xargs", "echo 3 >x").task(
        private=["labels"], sandbox={"image": "Dockerfile"}, budget={"tries": 1, "runs": 12}
    )
    first = project.run()
    baked = project.assay("log", "--json").out
    assert "Dockerfile assay.toml" in baked and "labels" not in baked and "prod.env" not in baked
    project.write({"Dockerfile": f"FROM {NAME}\nENV A=1\n"}).task(budget={"tries": 2, "runs": 30})
    second = project.run()
    assert (second["image"] != first["image"], second["scale"]) == (True, first["scale"] + 1)
    assert "is not there" in project.task(sandbox={"image": "gone/Dockerfile"}).refused()


@pytest.mark.parametrize("engine", ENGINES)
def test_the_start_of_a_container_is_not_timed_and_odd_text_arrives_whole(engine, tmp_path):
    folder = tmp_path / 'a, "b": c'
    folder.mkdir()
    text = "it's $A\n`b` \\n \x01"
    step = Step(
        'printf %s "$A"\ntouch made',
        str(folder),
        {"A": text},
        write=(str(folder),),
        image=Image(image_for(engine)),
    )
    with open_sandbox(engine) as sandbox:
        sandbox.digest_of(step.image)
        began = time.monotonic()
        outcome = sandbox.run(step)
        assert outcome.seconds < (time.monotonic() - began) / 2
    assert outcome.stdout == text and (folder / "made").stat().st_uid == os.getuid()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_step_that_ends_the_containers_other_processes_still_ends_with_assay(engine):
    mark = unique_sleep()
    code = "from assay.sandbox import *\n"
    code += f"open_sandbox({engine!r}).run(Step('kill -9 -1; sleep {mark}', '/', image=Image({image_for(engine)!r})))"
    with subprocess.Popen([sys.executable, "-c", code]) as assay:
        eventually(lambda: alive(mark))
        assay.kill()
    eventually(lambda: not alive(mark), 10)


@pytest.mark.slow
def test_an_image_with_only_perl_reaches_the_gateway(tmp_path, tmp_path_factory):
    (tmp_path / "Dockerfile").write_text(f"FROM {image_for()}\nRUN rm /usr/bin/python*\n")
    path = str(tmp_path_factory.mktemp("d") / "s")
    with socket.create_server(path, family=socket.AF_UNIX) as server, open_sandbox("podman") as sandbox:

        def answer():
            with server.accept()[0] as caller:
                caller.sendall(caller.recv(9).upper())

        threading.Thread(target=answer, daemon=True).start()
        call = "bash -c 'exec 3<>/dev/tcp/127.0.0.1/8123; echo hello >&3; cat <&3'"
        step = Step(call, "/", door=Door(8123, path), image=Image("Dockerfile", str(tmp_path)))
        assert sandbox.run(step).stdout == "HELLO\n"


@pytest.mark.slow
def test_claude_code_proposes_from_inside_an_image(project, on_path, monkeypatch, home):
    on_path("claude")
    work = shell_then_say("test -e /etc/test-image && echo 2 >x", "Two.")
    with ModelServer(lambda seen: reading() if "citations" in seen.text else work(seen)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        agent = {"agent": "claude", "model": "claude-sonnet-5-5"}
        status = (
            project.number()
            .task(proposer=agent, sandbox={"image": image_for()}, budget={"tries": 1, "runs": 12})
            .run()
        )
    assert status["best"]["score"] == 2 and status["usd"] == pytest.approx(server.usd)


@pytest.mark.slow
def test_an_audit_runs_in_an_image(tmp_path, capsys):
    audit = Audit(tmp_path, capsys).set(sandbox={"image": image_for()}, seeds=3)
    audit.register("a", experiment(1, "test -e /etc/test-image && echo mean: 0.5")).run().read()
    assert audit.claim(1)["verdict"] == "verified" and audit.status()["image"] in audit.logbook()


@pytest.mark.slow
@pytest.mark.thorough
def test_with_an_image_the_coordinator_needs_nothing_of_linux(project, tmp_path, monkeypatch):
    """The supervisor, which ignores PYTHONPATH, is started through a stand-in for Python."""
    # A Mac's engine is root in a machine of its own. This one may be unable to raise its limits.
    (tmp_path / "engine.conf").write_text('[containers]\ndefault_ulimits = ["nofile=1024", "nproc=4096"]')
    monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "engine.conf"))
    (tmp_path / "without_linux.py").write_text(WITHOUT_LINUX)
    python = tmp_path / "python"
    python.write_text(
        f"#!{sys.executable}\nimport runpy, sys, without_linux\nsys.executable = __file__\n"
        "if sys.argv[1] == '-I':\n    runpy.run_path(sys.argv[-1], run_name='__main__')\n"
        "else:\n    import assay.cli\n    assay.cli.main()\n"
    )
    python.chmod(0o755)

    def elsewhere(*arguments):
        return subprocess.run([python, *arguments, project.folder], capture_output=True, text=True)

    project.number().tries("echo 2 >x").task(budget={"runs": 12})
    assert "add `image" in elsewhere("run").stderr
    project.task(sandbox={"image": image_for()})
    for command in ("run", "status", "log", "diff", "report", "export", "apply"):
        done = elsewhere(command)
        assert done.returncode == 0, done.stderr
    assert project.status()["gain"]["established"] and (project.folder / "x").read_text() == "2\n"
