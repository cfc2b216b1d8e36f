"""CPU time and memory to read each kind of file, at a usual size and at ten times that, and to refuse one past a limit.

python benchmarks/inputs.py

The files are made up. Each reading has a forked process, with the imports done. Linux only.
"""

import gzip
import json
import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

from screen import PROSE, as_pdf, as_source

from assay import config
from assay.agents import edits, reply
from assay.audit.logbook.checks import lint
from assay.audit.logbook.reading.book import Book
from assay.audit.logbook.reading.folder import load_logbook
from assay.audit.reading import pdf, read_paper  # noqa: F401  # `pdf` would be imported on the clock
from assay.audit.screening.anchors import find_anchors
from assay.audit.screening.claims import read_claims
from assay.bench.paperbench.rubric import read_rubric
from assay.bench.reading import json_of
from assay.bench.replicationbench import grader
from assay.errors import BadInput
from assay.integrations.init.evolve.settings import ImportedSettings
from assay.integrations.recheck import read_log, review
from assay.judges.labels import read_labels
from assay.loop.task.spec import Task
from assay.loop.tuner import find_settings
from assay.secrets import Secrets
from assay.shadow.experts import review as expert_review
from assay.shadow.planning.predictions import read_predictions
from assay.shadow.planning.spec import Study
from assay.text.metrics import OutputReading

GROWTH, NOISE, REFUSAL = 20, 0.05, 5.0  # tenfold may cost this many times as much, plus seconds; seconds
TASK = 'edit = "a.py"\n[score]\ncommand = "c"\nmetric = "m"\ndirection = "max"\n'
PAGE = "pages/index.md"


def lines(template, count, head=""):
    return head + "".join(template.replace("#N", str(n)) + "\n" for n in range(1, count + 1))


def task(path):
    return config.load_toml(path, Task)


def claims(path):
    return [find_anchors(claim) for claim in read_claims(path)]


def labels(path):
    return read_labels(path).predictions()


def log(path):
    return review(read_log(path))


def logbook(path):
    return lint(Book(load_logbook(path.parents[1])), Secrets())


def rubric(path):
    return read_rubric(json_of(path), str(path))


def evolve(path):
    return ImportedSettings(path.parent, [path.name]).load(path.name)


def edit(path):
    (path.parent / "a.py").write_text(lines("x#N = 1", 2 * (text := path.read_text()).count("\n")))
    edits.apply(reply.parse(text, ["a.py"]).edits, path.parent, ["a.py"], "a.py".__eq__)


def rubric_of(leaves):
    node = {"id": "a", "requirements": PROSE, "weight": 1}
    leaf = node | {"sub_tasks": [], "task_category": "Code Execution"}
    return json.dumps(node | {"sub_tasks": [node | {"sub_tasks": [leaf] * 10}] * (leaves // 10)})


def answers(path):
    return grader.grade_file(
        {"1": grader.Expected.model_construct(expected_output=[1.5], tolerance=0.1, difficulty=1)},
        path.read_bytes(),
    )


# What the size counts, the usual size, the file's name, its content at a size, and its reader.
USUAL = [
    ("Task file, lines", 50, "assay.toml", lambda n: lines('b#N = "baselines/#N"', n, TASK + "[baselines]\n"), task),
    ("Labels, rows", 2000, "l.csv", lambda n: lines("item #N,pass,fail", n, "item,gold,predicted\n"), labels),
    ("`results.tsv`, tries", 1000, "results.tsv",
     lambda n: lines("c#N\t0.#N\tkeep\twider layer", n, "commit\tval_bpb\tstatus\tdescription\n"), log),
    ("JSON Lines log, tries", 1000, "log.jsonl",
     lambda n: lines('{"run": #N, "metric": #N, "status": "keep", "description": "wider layer"}', n), log),
    ("OpenEvolve config, settings", 200, "config.yaml", lambda n: lines("key#N: 0.5", n), evolve),
    ("Python for the tuner, lines", 600, "train.py", lambda n: lines("rate#N = f(x, scale=0.5)", n),
     lambda path: find_settings({path.name: path.read_text()})),
    ("Scorer's output, lines", 10_000, "out", lambda n: lines("step=#N loss=0.5", n),
     lambda path: OutputReading().read(path.read_text()).value("loss")),
    ("Model's edit, lines", 200, "reply",
     lambda n: lines("x#N = 1", n, "a.py\n<<<<<<< SEARCH\n") + "=======\nx = 2\n>>>>>>> REPLACE\n", edit),
    ("Paper as LaTeX, pages", 30, "main.tex", as_source, read_paper),
    ("Paper as PDF, pages", 30, "paper.pdf", as_pdf, read_paper),
    ("Claims", 20, "claims.txt", lambda n: lines(f"By Theorem #N and Table 2, {PROSE}", n), claims),
    ("Logbook, lines", 2000, PAGE, lambda n: lines(f"## Claim #N\n**Verdict: toy**\n{PROSE}\n", n // 4), logbook),
    ("Rubric, leaves", 500, "rubric.json", rubric_of, rubric),
    ("Benchmark answer, numbers", 1000, "submission.json",
     lambda n: json.dumps({str(task): [1.5] * 10 for task in range(n // 10)}), answers),
    ("Review, characters", 5000, "review.json", lambda n: json.dumps({"summary": PROSE * (n // len(PROSE))}),
     lambda path: expert_review.parse(config.read_text(path), path)),
    ("Predictions, rows", 100, "p.csv", lambda n: lines("person #N,accepted,60%", n, "who,outcome,probability\n"),
     lambda path: read_predictions(path, Study.model_construct(outcomes={}, arms={}))),
]  # fmt: skip
# Each is just past a limit. A number stands for a file of that many bytes.
PAST = [
    ("Task file, size", "assay.toml", lambda: 1_000_001, task),
    ("Task file, a key's parts", "assay.toml", lambda: "a." * 400_000 + "a = 1", task),
    ("Table, size", "l.csv", lambda: 50_000_001, labels),
    ("Table, rows", "l.csv", lambda: lines("#N,a,b", 200_001, "item,gold,predicted\n"), labels),
    ("Table, cells", "l.csv",
     lambda: lines("a,b", 10_001, "item,gold" + "".join(f",c{n}" for n in range(998)) + "\n"), labels),
    ("JSON, nesting", "l.json", lambda: "[" * 101 + "]" * 101, labels),
    ("YAML, nesting", "config.yaml", lambda: "[" * 900_000, evolve),
    ("YAML, aliases", "config.yaml",
     lambda: "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)), evolve),
    ("Claims, number", "claims.txt", lambda: "a\n" * 10_000_000, claims),
    ("LaTeX, size", "main.tex", lambda: "a" * 5_000_001, read_paper),
    ("LaTeX, macros", "main.tex", lambda: r"\def\a{" + r"\b" * 600 + r"}\def\b{\relax}" + r"\a" * 501, read_paper),
    ("Archive, unpacked size", "paper.gz", lambda: gzip.compress(bytes(10**6)) * 201, read_paper),
    ("PDF, pages", "paper.pdf", lambda: as_pdf(1001), read_paper),
    ("Logbook, lines", PAGE, lambda: "a\n" * 200_001, logbook),
    ("Benchmark's file, size", "rubric.json", lambda: 100_000_001, rubric),
]  # fmt: skip


def megabytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def child(read, path, results):
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = megabytes("VmRSS")
    start = time.process_time()
    refusal = ""
    try:
        read(path)
    except BadInput as error:
        refusal = str(error)
    results.send((time.process_time() - start, max(0, megabytes("VmHWM") - before), refusal))


def measure(name, content, read):
    """CPU seconds, the growth of peak memory in MB, and the message if the file was refused."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder).resolve() / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=child, args=(read, path, sender))
        process.start()
        sender.close()
        result = receiver.recv()
        process.join()
        return result


def main():
    missed = []
    print("| Input | Usual size | CPU s | MB | Tenfold: CPU s | MB |\n|---|---|---|---|---|---|")
    for what, size, name, content, read in USUAL:
        usual, tenfold = (measure(name, content(count), read) for count in (size, 10 * size))
        assert not usual[2] and not tenfold[2], (usual, tenfold)
        print(
            f"| {what} | {size:,} | {usual[0]:.3f} | {usual[1]:.0f} | {tenfold[0]:.3f} | {tenfold[1]:.0f} |"
        )
        if tenfold[0] > GROWTH * usual[0] + NOISE:
            missed.append(what)
    print("\n| Past the limit | CPU s | MB |\n|---|---|---|")
    for what, name, content, read in PAST:
        seconds, memory, refusal = measure(name, content(), read)
        assert re.search("limit|cells", refusal), (what, refusal)
        print(f"| {what} | {seconds:.3f} | {memory:.0f} |")
        if seconds > REFUSAL:
            missed.append(what)
    return f"Too slow: {'; '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
