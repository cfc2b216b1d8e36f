"""An agent, a sandbox and a search strategy. Install this folder beside Assay, and a task can name them."""

import shlex
import sys
from dataclasses import replace

from assay.agents import ProgramReport, reading_brief
from assay.loop.strategy import Plan
from assay.sandbox import Sandbox, open_sandbox

# It sends the brief to the model, and runs the reply as a shell script.
PROGRAM = """
import json, os, subprocess, sys, urllib.request
url, model = sys.argv[1:]
prompt = sys.stdin.read() + "Reply with a shell script alone."
body = json.dumps({"model": model, "messages": [{"role": "user", "content": prompt}]}).encode()
headers = {"Authorization": "Bearer " + os.environ["ASKER_TOKEN"], "Content-Type": "application/json"}
reply = json.load(urllib.request.urlopen(urllib.request.Request(url + "/v1/chat/completions", body, headers)))
sys.exit(subprocess.run(reply["choices"][0]["message"]["content"], shell=True).returncode)
"""


class Asker:
    provider = "openai"

    def __init__(self, spec):
        self.model = spec.model.partition(":")[2]

    def prepare(self, step, route):
        argv = [sys.executable, "-c", PROGRAM, route.url, self.model]
        return reading_brief(step, argv, {"ASKER_TOKEN": route.token})

    def report(self, stdout):
        return ProgramReport(said=stdout)


class Nice(Sandbox):
    """The usual sandbox, in which each step gives way to the user's other work."""

    name = "nice"

    def __init__(self, placement):
        super().__init__(placement)
        self._inner = open_sandbox()

    def start(self, step):
        return self._inner.start(replace(step, command=f"exec nice sh -c {shlex.quote(step.command)}"))

    def unenforced(self, door=False):
        return self._inner.unenforced(door)

    def close(self):
        self._inner.close()


def from_start(search, number, rng):
    """Every try is made on the start."""
    return Plan(parent=0, proposer=search.choose_proposer(rng))
