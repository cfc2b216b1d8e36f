from contextlib import ExitStack

import pytest
from model_server import ModelServer
from scripted_judges import by_model, judge_table
from support import Ran, toml

from assay.cli import execute
from assay.judges import load_panel, open_judges
from assay.models import Wallet
from assay.secrets import Secrets

RUBRIC = 'rubric.dimensions = { correctness = "Is it true?", "use of evidence" = "Is it shown?" }\n'


class Court:
    """A folder with a panel file, and a scripted server behind it."""

    def __init__(self, folder, stack, monkeypatch, capsys):
        self.folder = folder
        self._stack = stack
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        self.calls = []

    def serve(self, *script):
        self.server = self._stack.enter_context(ModelServer(*script))
        for name, value in self.server.env.items():
            self._monkeypatch.setenv(name, value)
        return self.server

    def seat(self, keys=None, **scripts):
        """One judge for each script, named as its model is."""
        server = self.serve(by_model(**scripts))
        return self.panel(judges=[judge_table(server, name, name=name) for name in scripts], **keys or {})

    def panel(self, judges, **keys):
        tables = "".join(f"[[judges]]\n{toml(judge)}" for judge in judges)
        self.write("panel.toml", toml(keys) + ("" if "rubric" in keys else RUBRIC) + tables)
        return self

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def load(self):
        return load_panel(self.folder / "panel.toml")

    def open(self, usd=None, holdout=False):
        judges = open_judges(self.load(), Wallet(usd), Secrets(), self.calls.append, holdout)
        return self._stack.enter_context(judges)

    def run(self, *arguments):
        with pytest.raises(SystemExit) as ended:
            execute(["judge", *map(str, arguments)])
        return Ran(ended.value.code, *self._capsys.readouterr())


@pytest.fixture
def court(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield Court(tmp_path, stack, monkeypatch, capsys)
