from contextlib import ExitStack

import pytest
from gateways import Rig

from assay.models import relay


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(relay, "FIRST_PAUSE", 0.001)
    with ExitStack() as stack:
        yield lambda *script, **options: Rig(stack, *script, **options)
