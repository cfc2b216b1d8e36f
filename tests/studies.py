"""Small studies for the tests, and Assay's command line on them."""

import io
import json
import runpy
import textwrap
from contextlib import redirect_stderr, redirect_stdout

import pytest
from support import ROOT, Ran, toml

from assay.cli import execute
from assay.core.ledger import Ledger

EXAMPLE = ROOT / "examples/shadow"
PASSAGE = "we fold the outermost fifth of every sample inward and only then take its plain average"
TERM, ADDRESS = "Tailfold", "https://preprints.example/lab/tails"
TOKEN = "ghp_" + "a1B2" * 9
typeset = runpy.run_path(str(EXAMPLE / "start/typeset.py"))["typeset"]


def paper(*lines, pages=1):
    front = ["# A title", "# Abstract", "Five words make this abstract.", "# 1 Introduction", *lines]
    more = [[f"The body goes on, {'and on ' * page}to here."] for page in range(1, pages)]
    return typeset([front, *more, ["# References", "A report of 2020."]])


def shadow(*arguments, code=0):
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        execute(["shadow", *map(str, arguments)])
    ran = Ran(ended.value.code or 0, out.getvalue(), err.getvalue())
    assert ran.code == code, ran.out + ran.err
    return ran


def review(**changes):
    scores = {"quality": 2, "clarity": 1, "significance": 2, "originality": 3, "overall": 2, "confidence": 4}
    about = {
        "run": "a",
        "reviewer": "reviewer-1",
        "written_by": "person",
        "blind": False,
        "original_author": True,
    }
    return about | {"summary": "A test's text.", "strengths_and_weaknesses": "Some."} | scores | changes


class Study:
    """Its one arm, `a`, runs agent.sh, and starts with a paper as draft.pdf."""

    def __init__(self, folder):
        self.folder = folder
        self.table = {
            "question": "How is the centre of a sample best estimated?",
            "positions": [],
            "files": "start",
            "original": {"files": "sealed", "addresses": [ADDRESS], "terms": [TERM]},
            "budget": {"time": "1h"},
            "arms": {"a": {"command": "sh agent.sh"}},
        }
        self.write(
            {"sealed/paper.txt": f"{TERM}: {PASSAGE}, for an error of 0.0731.", "start/draft.pdf": paper()}
        )
        self.agent("true")

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return self

    def set(self, **changes):
        for key, value in changes.items():
            merge = isinstance(value, dict) and key in self.table
            self.table[key] = self.table[key] | value if merge else value
        return self.write({"study.toml": toml(self.table)})

    def agent(self, script, **changes):
        return self.write({"start/agent.sh": script}).set(**changes)

    def __call__(self, command, *arguments, code=0):
        return shadow(command, self.folder, *arguments, code=code)

    def run(self, *arguments):
        """The first run's summary."""
        return self("run", "--json", *arguments).json["runs"][0]

    def status(self):
        return self("status", "--json").json

    def events(self, kind):
        with Ledger(self.folder) as ledger:
            return [event.data for event in ledger.events(kind)]

    def attached(self, kind, name):
        with Ledger(self.folder) as ledger:
            return [ledger.attachment(event.id, name).decode() for event in list(ledger.events(kind))]

    def left(self, name, run="a"):
        """A file of the run's workspace."""
        return self.folder / ".assay/runs" / run / "task" / name

    def send(self, fields, code=0):
        self.write({"review.json": fields if isinstance(fields, str | bytes) else json.dumps(fields)})
        return self("import", self.folder / "review.json", code=code)


def rules_of(run):
    return {check["rule"]: check["status"] for check in run["rules"]}
