"""Harbor's tasks as a benchmark."""

import json
import shutil
from importlib.metadata import EntryPoint

import pytest
from containers import image_for
from model_server import ModelServer, Say
from scripted_judges import judge_table

from assay import plugins
from assay.bench.harbor import config
from assay.bench.harbor.verifier import read_reward
from assay.bench.running.plan import plan_of
from assay.bench.running.submission import Unusable, copy_out

ASK = """\
import json, os, urllib.request
body = {"model": os.environ["ASSAY_MODEL"], "messages": [{"role": "user", "content": "How much?"}]}
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
request = urllib.request.Request(url, json.dumps(body).encode(), headers)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    """Also where the package was installed before it had this entry point."""
    entry = EntryPoint("harbor", "assay.bench.harbor:BENCHMARK", "assay.benchmarks")
    monkeypatch.setitem(plugins._installed("benchmark"), "harbor", entry)


@pytest.mark.slow
def test_the_reference_checks_each_task_and_only_the_verifier_sees_the_tests(example, bench, write):
    folder = example("harbor")
    task = folder / "tasks/logistic-map"
    write(task / "environment/Dockerfile", f"FROM {image_for()}\nWORKDIR /app\nCOPY lyapunov.py .\n")
    write(shutil.copytree(task, folder / "tasks/broken") / "solution/solve.sh", "true")
    blind = f"! ls /tests && ! ls /solution && ! ls {task}/tests"
    command = f"test $PWD = /app && {blind} && touch /usr/mine && sed -i 's/= 5$/= 50000/' lyapunov.py"
    example("harbor", agent={"command": command})
    card = bench("run", folder, "--json", code=1).json
    [attempt] = card["attempts"]
    assert (attempt["task"], attempt["score"], attempt["image"][:7]) == ("logistic-map", 1, "sha256:")
    assert "reference solution earns" in card["left_out"][0]["reason"] and card["floor"] == 1
    assert card["protocol"]["time_limit"] == 600 and card["empty"] is None
    # Mending a task that was left out costs none of the other attempts.
    write(folder / "tasks/broken/tests/test.sh", "echo 1 > /logs/verifier/reward.txt")
    mended = bench("run", folder, "--json").json
    assert mended["attempts"][1:] == [attempt] and mended["left_out"] == []
    write(task / "tests/test.sh", "echo 1 > /logs/verifier/reward.txt")
    assert "another version" in bench("run", folder, code=2).err


@pytest.mark.slow
def test_an_agent_with_a_model_works_in_the_images_folder_and_tests_are_named(example, bench, write):
    results = [("a[1234]", "failed"), ("a[5]", "passed"), ("b", "passed"), ("c", "skipped")]
    report = {"results": {"tests": [{"name": name, "status": status} for name, status in results]}}
    with ModelServer(Say("0.5"), key=None) as server:
        agent = judge_table(server) | {"command": "python3 ask.py > /app/said"}
        folder = example("harbor", agent=agent, files=["ask.py"], sandbox={"image": image_for()})
        write(folder / "ask.py", ASK)
        task = folder / "tasks/logistic-map"
        shutil.rmtree(task / "solution")
        write(task / "tests/ctrf.json", report)
        write(task / "tests/test.sh", "cp /tests/ctrf.json /logs/verifier; cp said /logs/verifier/reward.txt")
        [attempt] = bench("run", folder, "--json").json["attempts"]
    assert (attempt["score"], attempt["checks"]) == (0.5, {"a": "failed", "b": ""})


@pytest.mark.slow
def test_tests_that_write_no_reward_give_no_zero(example, bench, write):
    folder = example("harbor", agent={"command": "true"}, sandbox={"image": image_for()})
    shutil.rmtree(folder / "tasks/logistic-map/solution")
    write(folder / "tasks/logistic-map/tests/test.sh", "echo expected 1234; exit 2")
    card = bench("run", folder, "--json", code=1).json
    assert card["score"] is None and "wrote neither" in card["left_out"][0]["reason"]
    assert "expected 1234" not in json.dumps(card)


def test_task_toml_gives_the_defaults(example, write, bench):
    folder = example("harbor", agent={"command": "true"})
    own = 'agent.timeout_sec = 90\n[environment]\ndocker_image = "a:1"\ngpus = 1\nallow_internet = false'
    write(folder / "tasks/logistic-map/task.toml", own)
    write(folder / "tasks/composed/task.toml", "")
    write(folder / "tasks/composed/environment/docker-compose.yaml", "")
    plan = plan_of(folder)
    needs = plan.needs["logistic-map"]
    assert (needs.image, needs.gpu, needs.network, plan.seconds_for("logistic-map")) == (
        "a:1",
        True,
        False,
        90,
    )
    assert plan.needs["composed"].unsupported == "Docker Compose"
    example("harbor", agent={"command": "true", "timeout": "10m"})
    assert plan_of(folder).seconds_for("logistic-map") == 600
    assert (
        "bench run" in bench("grade", "harbor", "--tasks", folder / "tasks", "--answers", folder, code=2).err
    )


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"reward.txt": "0.5\n"}, 0.5),
        ({"reward.txt": "0", "reward.json": {"reward": 0.25, "speedup": None}}, 0.25),
        ({"reward.json": {"accuracy": 1}}, 1),
        ({"reward.json": {"a": 1, "b": 0}}, "no number called"),
        ({"reward.json": "", "reward.txt": "1"}, "cannot be read"),
        ({"reward.txt": "nan"}, "not from 0 to 1"),
        ({"reward.txt": "12"}, "not from 0 to 1"),
        ({}, "wrote neither"),
    ],
)
def test_rewards(write, tmp_path, files, found):
    for name, content in files.items():
        write(name, content)
    if isinstance(found, str):
        with pytest.raises(Unusable, match=found):
            read_reward(tmp_path)
    else:
        assert read_reward(tmp_path) == found


def test_the_dockerfiles_last_stage_names_the_working_folder(write, tmp_path):
    lines = [
        "FROM a",
        "WORKDIR /build",
        "COPY x /x",
        "from b",
        "WORKDIR /srv",
        "workdir job",
        "# COPY no /no",
    ]
    lines += ["COPY --chown=1 a.py \\", " b.py ./", "COPY --from=0 /x /x", 'COPY ["c d", "/srv/e"]']
    write("environment/Dockerfile", "\n".join(lines))
    copies = [("a.py", "/srv/job/"), ("b.py", "/srv/job/"), ("c d", "/srv/e")]
    assert config.read_dockerfile(tmp_path) == ("/srv/job", copies)
    assert config.choose_folder(None, "/", "/$HOME") == "/app"


def test_an_exact_copy_keeps_what_tests_may_look_at(write, tmp_path):
    key = write("from/key", "secret")
    key.chmod(0o600)
    (tmp_path / "from/.git/refs").mkdir(parents=True)
    copy_out(tmp_path / "from", tmp_path / "to", lambda path: True, is_exact=True)
    copy = (tmp_path / "to/key").stat()
    assert (copy.st_mode, copy.st_mtime_ns) == (key.stat().st_mode, key.stat().st_mtime_ns)
    assert (tmp_path / "to/.git/refs").is_dir()
