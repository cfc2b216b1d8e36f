"""Python loads this by itself when it starts in a watched step. It hands over to the watch that the step asks for."""

import importlib
import os
import sys


def _begin() -> None:
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "job"), encoding="utf-8") as file:
        job = file.read()
    importlib.import_module(f"assay_{job}").begin()
    sys.path[:] = [place for place in sys.path if place != here]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)  # the installation's own
    except ImportError:
        sys.modules[__name__] = ours


if __name__ == "sitecustomize":
    _begin()
