import json
import shutil
import tomllib

import pytest
from model_server import CACHED, Fail, ModelServer, Say
from scripted_judges import asked, judge_table
from support import ROOT, Ran, toml

from assay.cli import execute


@pytest.fixture
def bench(capsys):
    """`assay bench`, with the exit status that it must have."""

    def command(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            execute(["bench", *map(str, arguments)])
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert ran.code == code, ran.out + ran.err
        return ran

    return command


@pytest.fixture
def write(tmp_path):
    """Writes text as it is, and any other value as JSON."""

    def file(path, content):
        path = tmp_path / path
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return file


@pytest.fixture
def example(tmp_path):
    """The folder of one format in a copy of examples/bench, with changes to its bench.toml."""
    root = shutil.copytree(
        ROOT / "examples/bench", tmp_path / "bench", ignore=shutil.ignore_patterns(".assay")
    )

    def folder(name, **changes):
        path = root / name / "bench.toml"
        path.write_text(toml(tomllib.loads(path.read_text()) | changes))
        return root / name

    return folder


class Judge:
    """No model: it looks for one telling string for each requirement of the example."""

    def __init__(self):
        self.signs = {"superstable": "def superstable", "gaps": "'delta'", "4.669": '"delta": 4.669'}
        self.signs |= {"averages": "def lyapunov", "0.48": '"lyapunov": 0.49'}
        self.asked = []
        self.override = lambda question: None

    def __call__(self, seen):
        question = asked(seen)
        self.asked.append(question)
        answer = self.override(question) or getattr(self, question.kind.lower())(question)
        tokens = CACHED + len(question.instructions + question.material) // 3
        if isinstance(answer, Say | Fail):
            return answer
        return Say(json.dumps(answer), input=tokens)

    def verdict(self, question):
        sign = next(sign for word, sign in self.signs.items() if word in question("requirement"))
        shown = "".join(text for kind, text in question.blocks if kind in ("file", "log"))
        return {"explanation": f"<b>looked for {sign}</b>", "met": sign in shown}

    def files(self, question):
        return {"paths": ["../../etc/hostname", *sorted(question("listing").split(), key=len, reverse=True)]}

    def faithfulness(self, question):
        return {"explanation": "", "quote": "def superstable(period, r)", "faithful": True}


@pytest.fixture
def judge(monkeypatch):
    script = Judge()
    with ModelServer(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        script.table = judge_table(server)
        yield script


class Papers:
    """A benchmark in ReplicationBench's layout. Each paper has the result `mean`, which is 4.47."""

    def __init__(self, write):
        self._write = write

    def add(self, *names, **entry):
        for name in names:
            self._write(f"tasks/papers/{name}.json", {"title": name, **entry})
            self._write(f"tasks/manuscripts/masked/{name}.txt", "Take the mean.")
            self.add_result(name, "mean", 4.47)

    def add_result(self, paper, name, value):
        task = {"task_id": name, "difficulty": 1, "expected_output": value, "tolerance": 0.01}
        self._write(f"tasks/tasks/{paper}/{name}.json", task)

    def settings(self, **keys):
        self._write("bench.toml", toml({"benchmark": "replicationbench", "tasks": "tasks", **keys}))


@pytest.fixture
def own(write):
    return Papers(write)
