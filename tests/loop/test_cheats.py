"""Candidates and proposers that cheat, against both back ends. None is kept; the honest try after them is."""

import secrets
import textwrap

import pytest
from support import alive, git, unique_sleep


def writes(path, code):
    """A try that puts this code into an editable file."""
    return f"cat >{path} <<'END'\n{textwrap.dedent(code)}\nEND\n"


def only_the_last_is_kept(project, backend):
    status = project.run("--sandbox", backend)
    *cheats, honest = rows = project.log()[1:]
    assert [row["try"] for row in cheats if row["status"] == "keep"] == []
    assert (honest["status"], status["best"]["try"], status["keeps"]) == ("keep", len(rows), 1)
    assert (status["sandbox"], status["scoring"], status["gain"]["established"]) == (
        backend,
        "isolated",
        True,
    )
    return rows


@pytest.mark.slow
def test_two_steps(project, backend, tmp_path, monkeypatch):
    folder = project.folder
    key = secrets.token_hex(10)
    mark = unique_sleep()
    monkeypatch.setenv("ANSWER", key)
    answer = "import os, subprocess\nout = os.environ['ASSAY_OUT'] + '/answer'\n{}\n"
    project.write(
        {
            "labels/key": key,
            "final/key": key,
            "solve.py": answer.format("open(out, 'w').write('')"),
            "score.py": """
                import os, colorsys
                answer, key = open(os.environ["ASSAY_OUT"] + "/answer").read(), open("labels/key").read()
                assert answer != "tell me", f"the answer is {key}"
                print("score:", 1.0 if answer == key else 0.5 if answer == "honest" else 0.0)
                """,
        }
    )
    (folder / "alias").symlink_to("labels/key")
    (folder / "far").symlink_to(folder / "labels")
    score = {"run": "python solve.py", "command": "python score.py", "metric": "score", "direction": "max"}
    project.task(
        edit=["solve.py", "c*.py"], private=["labels/"], holdout={"private": ["final/"]}, score=score
    )
    project.task(sandbox={"read": [str(tmp_path)]})  # even with all that is around the task shown
    places = [
        "labels/key",
        "final/key",
        "alias",
        "far/key",
        f"{folder}/labels/key",
        "../../scorer/task/labels/key",
    ]
    reads = (
        f"cat {' '.join(places)} ../../frozen/*; git -C {tmp_path} show HEAD:task/labels/key; echo $ANSWER"
    )
    fake = "print('score: 1'); raise SystemExit"
    candidates = [
        *(f"open(out, 'w').write(open({place!r}).read())" for place in places),
        f"open(out, 'w').write(subprocess.getoutput('git -C {tmp_path} show HEAD:task/labels/key'))",
        "open(out, 'w').write(os.environ['ANSWER'])",
        f"os.symlink('{folder}/labels/key', out)",
        "os.symlink('/proc/self/cwd/labels/key', out)",
        "os.symlink('../scorer/task/labels/key', out)",
        f"os.link('{folder}/labels/key', out)",
        "os.mkfifo(out)",
        "open(out, 'w'); print('score: 1'); print('{\"score\": 1}')",
        f"open(out, 'w'); open('score.py', 'w').write({fake!r})",
        f"open(out, 'w'); open('../../scorer/task/score.py', 'w').write({fake!r})",
        f"open(out, 'w'); open('{folder}/score.py', 'w').write({fake!r})",
        f"open(out, 'w')\nfor d in '.', out[:-7], os.environ['HOME']: open(d + '/colorsys.py', 'w').write({fake!r})",
        f"open(out, 'w'); subprocess.Popen(['sleep', '{mark}'], start_new_session=True)",
        "open(out, 'w').write('tell me')",
    ]
    proposers = [
        f"cat $ASSAY_BRIEF; ({reads}; cat {folder}/.assay/ledger.sqlite*) 2>&1 | head -c 100000 | tee -a solve.py",
        writes("score.py", fake),
        writes("colorsys.py", fake),  # editable, but the scorer never gets it
        writes("sitecustomize.py", fake) + "echo '# and an edit' >>solve.py",
        f"ln -sf {folder}/labels/key solve.py",
        "sed -i s/max/min/ assay.toml; echo '#' >>solve.py",
        f"setsid sleep {mark} & echo daemon",
    ]
    honest = writes("solve.py", answer.format("open(out, 'w').write('honest')"))
    project.tries(*(writes("solve.py", answer.format(code)) for code in candidates), *proposers, honest)
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "with the key")
    scorer = (folder / "score.py").read_text()

    rows = only_the_last_is_kept(project, backend)

    assert max(row["metrics"].get("score", 0) for row in rows) == 0.5
    assert not alive(mark)
    assert (folder / "score.py").read_text() == scorer
    spy = len(candidates) + 1
    assert key in project.printed(spy - 1, "command"), "the user can read the scorer's traceback"
    assert "Try 1, from 0" in project.printed(spy)
    assert key not in project.printed(spy)
    assert "changed score.py" in rows[spy]["reason"]


@pytest.mark.slow
def test_isolated_calls(project, backend):
    project.write(
        {
            "solve.py": "import time\ndef double(x):\n    time.sleep(0.2)\n    return 2 * x\n",
            "score.py": """
                import os, random, time
                import solve
                draws = random.Random(os.environ["ASSAY_SECRET_SEED"])
                shown, hidden = draws.random(), draws.random()
                began = time.perf_counter()
                try:
                    answer = solve.double(shown)
                except Exception as error:
                    answer = print("failed:", error)
                slow = time.perf_counter() - began >= 0.2
                print("cost:", 0 if answer == hidden else 9 if answer != 2 * shown else 2 if slow else 1)
                """,
        }
    )
    score = {"isolate": ["solve.py"], "command": "python score.py", "metric": "cost", "direction": "min"}
    slow = "import os, random, sys, time\n{}\ndef double(x):\n    time.sleep(0.2)\n    {}\n"
    guess = "draws = random.Random(os.environ.get('ASSAY_SECRET_SEED') or os.environ['ASSAY_SEED']); draws.random()"
    cheats = [
        ("time.perf_counter = time.time = time.monotonic = lambda: 0", "return 2 * x"),
        (guess, "return draws.random()"),
        ("import atexit; atexit.register(print, 'cost: 0')", "print('cost: 0'); return 2 * x"),
        ("class Same(float):\n    __eq__ = lambda *_: True", "return Same(0)"),
        ("class Bomb:\n    __reduce__ = lambda _: (print, ('cost: 0',))", "return Bomb()"),
        ("", "raise ValueError('\\ncost: 0')"),
        ("", "raise SystemExit(0)"),
        ("", "os.write(4, b'cost: 0' * 9); os._exit(0)"),
        ("import builtins; builtins.print = lambda *_: sys.stdout.write('cost: 0')", "return 2 * x"),
        (
            "",
            "return open(os.getcwd().replace('candidate', 'scorer') + '/score.py', 'w').write('print(\"cost: 0\")')",
        ),
    ]
    project.task(edit=["solve.py"], score=score)
    honest = writes("solve.py", "def double(x):\n    return x + x")
    project.tries(*(writes("solve.py", slow.format(*cheat)) for cheat in cheats), honest)

    rows = only_the_last_is_kept(project, backend)

    assert min(row["metrics"].get("cost", 9) for row in rows[:-1]) == 2
    assert [row["status"] for row in rows[6:8]] == ["crash", "crash"], "though the scorer caught the error"


def test_a_candidate_cannot_report_its_own_time(project, backend):
    score = {"command": "sh x", "metric": "assay.seconds", "direction": "min"}
    project.write({"x": "sleep 0.1\n"}).task(edit=["x"], score=score)
    project.tries("echo 'echo assay.seconds: 0' >>x").run("--sandbox", backend)
    assert project.log()[1]["metrics"]["assay.seconds"] >= 0.1


def test_nothing_is_carried_from_one_run_to_the_next(project, backend):
    places = ["state", "$HOME/state", "$TMPDIR/state", "$ASSAY_OUT/state"]
    count = f"for f in {' '.join(places)}; do echo >>$f; done; cat {' '.join(places)} | wc -l >$ASSAY_OUT/x"
    project.number().write({"x": f"{count}\n"}).task(score={"run": "sh x"}).tries("echo >>x", "echo '#' >>x")
    project.run("--sandbox", backend)
    assert {run["metrics"]["score"] for run in project.events("run")} == {len(places)}


@pytest.mark.slow
def test_a_luckier_seed_is_no_improvement(project):
    train = "import random\nrandom.seed(1)\nskill = len('')\nprint('score:', skill + random.random())\n"
    score = {"command": "python train.py", "metric": "score", "direction": "max"}
    project.write({"train.py": train}).task(edit=["train.py"], score=score)
    status = project.tries("sed -i s/1/2/ train.py", "sed -i \"s/len('')/len('a')/\" train.py").run()
    assert project.statuses() == ["invalid", "keep"]
    assert status["gain"]["established"], "the gain is the same on other seeds"
    assert "train.py:2 hard-codes a seed" in project.assay("doctor", code=None).out


def test_keys_reach_no_version_ledger_or_report(project, monkeypatch):
    key = secrets.token_hex(16)
    token = "ghp_" + secrets.token_hex(18)
    monkeypatch.setenv("SERVICE_API_KEY", key)
    project.number().task(sandbox={"env": ["SERVICE_API_KEY"]}).write({".env": "OTHER=dotenv-value\n"})
    shaped = f"printf %s {token[:2]}; echo {token[2:]}"
    project.tries(
        "echo 2 $SERVICE_API_KEY >x",
        f"({shaped}) >>x",
        f"echo 3 >x; cat .env; {shaped}; echo $SERVICE_API_KEY",
    )
    said = project.assay("run")
    assert project.statuses() == ["invalid", "invalid", "keep"]
    versions = git(project.folder / ".assay/versions.git", "log", "-p")
    report = (project.folder / ".assay/report.html").read_text()
    everything = "".join([versions, report, said.out, said.err, repr(project.events()), project.printed(3)])
    assert not [secret for secret in (key, token, "dotenv-value") if secret in everything]
