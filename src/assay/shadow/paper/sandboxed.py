"""Reading a PDF in a sandbox, so that one that hangs or crashes its reader cannot end the study."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pypdfium2

from assay.agents.work import last_line
from assay.errors import AssayError, BadInput
from assay.files import File
from assay.sandbox import Sandbox, repeated
from assay.sandbox.hints import explain
from assay.sandbox.site import Site
from assay.sandbox.spec import SandboxSpec
from assay.shadow.paper.text import Typeset, TypesetLine

PAPER = "paper.pdf"
READING_SECONDS, READING_MB = 120, 2000
# The folders from which the reader of PDFs imports Assay and PDFium.
PACKAGES = (str(Path(__file__).resolve().parents[3]), str(Path(pypdfium2.__file__).resolve().parents[1]))


@repeated
def read_in_sandbox(content: bytes, site: Site, sandbox: Sandbox) -> Typeset:
    """With this machine's Python, and so in no image. Raises BadInput if the fault is the paper's."""
    env = {"PYTHONPATH": os.pathsep.join(PACKAGES), "PYTHON": os.path.realpath(sys.executable)}
    with replace(site, limits=SandboxSpec()).desk({PAPER: File(content)}) as desk:
        step = desk.step(f'"$PYTHON" -S -m assay.shadow.paper.text {PAPER}', READING_SECONDS, env)
        step = replace(step, devices=False, memory_mb=READING_MB)
        outcome = sandbox.run(step.reading(*PACKAGES, os.path.realpath(sys.base_prefix)))
    if not outcome.started or (outcome.ended == "exit" and outcome.code in (1, 126, 127)):
        raise AssayError(f"Assay's reader of PDFs {outcome.cause}{explain(outcome.output)}")
    if not outcome.ok:
        raise BadInput(last_line(outcome.stderr) or f"{PAPER}: its reader {outcome.cause}")
    pages, lines = json.loads(outcome.stdout)
    return Typeset(pages, [TypesetLine(*line) for line in lines])
