import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from model_server import ModelServer

from assay.agents import AgentSpec, Assignment, open_agent
from assay.core.ledger import Ledger
from assay.core.outages import Outages
from assay.models import Wallet, relay
from assay.progress import Progress
from assay.sandbox import Step, open_sandbox
from assay.secrets import Secrets


class Desk:
    """What a job sets up around an agent."""

    def __init__(self, root, monkeypatch, stack):
        self.root = root
        self.monkeypatch = monkeypatch
        self.stack = stack
        self.secrets = Secrets()
        self.records = []

    def serve(self, *script, **options):
        server = self.stack.enter_context(ModelServer(*script, **options))
        for name, value in server.env.items():
            self.monkeypatch.setenv(name, value)
        return server

    def hire(self, sandbox=None, usd=None, **spec):
        self.wallet = Wallet(usd)
        sandbox = sandbox or self.stack.enter_context(open_sandbox())
        agent = open_agent(AgentSpec(**spec), sandbox, self.wallet, self.secrets, self.records.append)
        return self.stack.enter_context(agent)

    def assign(self, files=None, brief="Raise x.", seconds=60):
        place = Path(tempfile.mkdtemp(dir=self.root))
        work, home, tmp = (place / name for name in ("work", "home", "tmp"))
        for folder in (work, home, tmp):
            folder.mkdir()
        files = files or {"x.py": "x = 1\n"}
        for name, text in files.items():
            (work / name).write_text(text)
        (place / "brief.md").write_text(brief)
        env = {"HOME": str(home), "TMPDIR": str(tmp), "PATH": os.environ["PATH"], "ASSAY_TRY": "1"}
        env["ASSAY_BRIEF"] = str(place / "brief.md")
        write = tuple(map(str, (work, home, tmp)))
        step = Step("", str(work), env, read=(env["ASSAY_BRIEF"],), write=write, seconds=seconds)
        self.folder = work
        return Assignment(brief, step, list(files), lambda name: name.endswith(".py"))

    def outages(self, seconds_left=lambda: 3600):
        self.ledger = self.stack.enter_context(Ledger(self.root, self.secrets))
        return Outages(self.ledger, Progress(), seconds_left)

    def read(self, name="x.py"):
        return (self.folder / name).read_text()

    @property
    def settled(self):
        return [call for call in self.records if call.status != "reserved"]

    @property
    def charged(self):
        return sum(call.charge for call in self.records)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(relay, "FIRST_PAUSE", 0.001)
    with ExitStack() as stack:
        yield Desk(tmp_path.resolve(), monkeypatch, stack)
