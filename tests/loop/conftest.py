import pytest

from assay.loop import budget


@pytest.fixture
def cheap_runs():
    """For a test that has runs spent on rare failures, as a user with so quick a scorer would."""


@pytest.fixture(autouse=True)
def _dear_runs(request, monkeypatch):
    """Elsewhere a run counts as dear: 29 pairs at the end of every loop would take minutes in all."""
    if "cheap_runs" not in request.fixturenames:
        monkeypatch.setattr(budget, "cheap_pairs", lambda *costs: 0)
        monkeypatch.setattr(budget, "pairs_to_hold_back", lambda *costs: 0)
