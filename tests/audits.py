"""An audit's folder, and Assay's command line on it. Scripts are awk, which starts in a millisecond."""

import json
import re
import shlex

import pytest
from model_server import Say
from support import Ran, toml

from assay.cli import execute

PAPER = r"""\documentclass{article}
\newtheorem{theorem}{Theorem}
\begin{document}
\section{Results}
\begin{theorem} The mean of a uniform draw is 0.50 here. \end{theorem}
\begin{theorem} The mean square of a uniform draw is 0.90 here. \end{theorem}
\begin{theorem} With a constant step size the error is at most $1/\sqrt{T}$. \end{theorem}
\begin{theorem} The mean cube of a uniform draw is 0.3 here. \end{theorem}
\section{Proofs}
We assume that the step size depends on the horizon. We define the risk as the mean loss.
% An old remark that the paper never prints.
Elsewhere a rate of 0.45 is met, and the mean square is said to be 0.9 once more.
\end{document}
"""
CLAIMS = [
    "A uniform draw has mean 0.50 (Theorem 1).",
    "A uniform draw has mean square 0.90 (Theorem 2).",
    "A constant step size suffices (Theorem 3).",
    "A uniform draw has mean cube 0.3 (Theorem 4).",
    "The paper defines the risk as the mean loss (Section 2).",
]
QUOTES = {1: "uniform draw is 0.50 here", 2: "uniform draw is 0.90 here", 4: "uniform draw is 0.3 here"}
PREDICTIONS = {1: 0.5, 2: 0.9, 4: 0.3}


def awk(program):
    start = 'srand(ENVIRON["ASSAY_SEED"] + 0); control = ENVIRON["ASSAY_CONTROL"] + 0'
    return f"awk {shlex.quote(f'BEGIN {{ {start}; {program} }}')}"


def moment(power, control="9"):
    """The mean of a power of uniform draws, which is 1 / (power + 1). The control takes another power."""
    return awk(
        f'for (n = 0; n < 10000; n++) s += rand() ^ (control ? {control} : {power}); print "mean:", s / n'
    )


def other_moment(power):
    """The same, as somebody else would write it."""
    draw = f"exp(log(rand() + 1e-12) * ({power} + 3 * control))"
    return awk(f'while (++count <= 9000) mean += ({draw} - mean) / count; printf "mean: %f\\n", mean')


def rows(header, *cells, count=2000):
    """A command that writes rows, each from a uniform draw `u` and its number `n`."""
    loop = f"for (n = 1; n <= {count}; n++) {{ u = rand(); print {', '.join(cells)} }}"
    return awk(f'OFS = ","; OFMT = "%.17g"; print "{header}"; {loop}') + " > $ASSAY_ROWS"


def expecting(claim, quote, command, expect, **changes):
    promise = {
        "command": command,
        "expect": expect,
        "control": "Broken.",
        "scale": "full",
        "setting": "As is.",
    }
    return {"claim": claim, "quote": quote, "experiment": promise | changes}


def answers(seen, cites=True, **yes):
    """A scripted reader's reply. It cites a true line for each answer, unless told not to."""
    text = json.dumps(seen.body).replace("\\n", "\n")
    names = re.findall(r"^- (\w+): (?:Is|Does|Sizes|Are|Read|Could) ", text, re.MULTILINE)
    file, first = re.search(r"<file-\w+>\n(.*)\n +1 ([^\\\n]*)", text).groups()
    cited = [{"file": file, "line": 1, "text": first if cites else "a line that is not there"}]
    replies = [
        {
            "question": name,
            "reason": yes.get(name, "Fine."),
            "answer": "yes" if name in yes else "no",
            "citations": cited,
        }
        for name in names
    ]
    return Say(json.dumps({"answers": replies}))


def experiment(claim, command=None, quote=None, **changes):
    promise = {"command": command or moment({4: 3}.get(claim, claim)), "metric": "mean", "tolerance": 0.04}
    promise |= {"prediction": PREDICTIONS.get(claim), "control": "Another power.", "scale": "full"}
    return {
        "claim": claim,
        "quote": quote or QUOTES[claim],
        "experiment": promise | {"setting": "As is."} | changes,
    }


class Audit:
    def __init__(self, folder, capsys):
        self.folder = folder
        self._capsys = capsys
        self.table = {"paper": "paper.tex", "claims": "claims.txt", "seeds": 5}
        self.write("paper.tex", PAPER).write("claims.txt", "\n".join(CLAIMS)).set()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self

    def set(self, **keys):
        self.table |= keys
        return self.write("audit.toml", toml(self.table))

    def register(self, name, registration):
        return self.write(f"{name}/claim.toml", toml(registration))

    def clean_room(self, *registrations):
        for number, registration in enumerate(registrations):
            self.register(f"theirs/found/{number}", registration)
        return self.set(cleanroom={"command": "cp -r theirs/found out" if registrations else "true"})

    def assay(self, command, *arguments, code=0, folder=None):
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            execute(["audit", command, str(folder or self.folder), *map(str, arguments)])
        ran = Ran(ended.value.code or 0, *self._capsys.readouterr())
        assert ran.code == code, ran.out + ran.err
        return ran

    def run(self, *arguments):
        self.assay("run", *arguments)
        return self

    def status(self):
        return self.assay("status", "--json").json["audits"][0]

    def claim(self, number):
        return self.status()["claims"][number - 1]

    def closed(self, number):
        return [gate["gate"] for gate in self.claim(number)["gates"] if gate["passed"] is False]

    def read(self):
        """A person confirms each test that waits to be read."""
        for claim in self.status()["claims"]:
            if claim["awaits"] == "reader":
                self.assay("approve", "--claim", claim["number"], "--digest", claim["digest"])
        return self

    def approve(self, number=None):
        if number:
            return self.assay("approve", "--claim", number, "--digest", self.claim(number)["digest"])
        return self.assay("approve", "--digest", self.status()["digest"])

    def logbook(self):
        return "\n".join(
            path.read_text() for path in sorted((self.folder / ".assay/logbook/pages").rglob("*.md"))
        )
