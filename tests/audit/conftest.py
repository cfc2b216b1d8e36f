import pytest
from audits import Audit
from support import Ran

from assay.cli import execute


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """An address without a host, so that no test can reach arXiv by mistake."""
    monkeypatch.setenv("ASSAY_ARXIV_URL", "nowhere:")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def screen(capsys):
    def screen(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            execute(["audit", "screen", *map(str, arguments)])
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert ran.code == code, ran.out + ran.err
        return ran

    return screen


@pytest.fixture
def gaps(screen, write):
    """Each claim's `version_gap` against this paper."""

    def gaps(paper, *claims):
        report = screen(paper, "--claims", write("claims.txt", "\n".join(claims)), "--json").json
        return [claim["version_gap"] for claim in report["claims"]]

    return gaps


@pytest.fixture
def audit(tmp_path, capsys):
    return Audit(tmp_path / "batch/paper", capsys)
