"""Runs what the manual shows: each page's `sh` and `python` blocks, in order, beside a fresh copy of the examples.

A `shell` block needs a key, a cluster or the reader's own files. tests/test_docs.py checks its commands' spelling.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def run(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    blocks = [(kind, text) for kind, text in blocks if kind == "sh" or "import assay" in text]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", f"{folder}/examples", ignore=shutil.ignore_patterns(".assay"))
        for kind, text in blocks:
            done = subprocess.run([*RUNNERS[kind], text], cwd=folder, capture_output=True, text=True)
            print(
                f"{'FAILED' if done.returncode else 'ok'}: {page.relative_to(ROOT)}: {text.splitlines()[0]}"
            )
            if done.returncode:
                print(done.stdout[-3000:], done.stderr[-3000:])
                return False
    return True


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    pages = pages or [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
    with ThreadPoolExecutor(2) as pool:
        sys.exit(not all(list(pool.map(run, pages))))
