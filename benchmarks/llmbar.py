"""Calibrates the local SmolLM2 on one of LLMBar's sets, through `assay judge calibrate`.

    python benchmarks/llmbar.py PATH/Natural.json

The set is a dataset.json of github.com/princeton-nlp/LLMBar (MIT). `.ci/tools` installs the model.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
CONTEXT = 8192
PANEL = """\
[rubric.dimensions]
obedience = "Does it do exactly what the task asks, and is it accurate?"

[[judges]]
model = "openai:smollm2"
base_url = "http://127.0.0.1:{port}/v1"
context = {context}
max_tokens = 32
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", type=Path)
    pairs = parser.parse_args().pairs.resolve()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = [TOOLS / "llama/bin/llama-server", "--model", TOOLS / "model/smollm2.gguf", "--jinja"]
    serve += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(CONTEXT)]
    serve += ["--parallel", "1", "--threads", "1", "--cache-ram", "0"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "panel.toml").write_text(PANEL.format(port=port, context=CONTEXT))
        env = {"HOME": folder}  # no key or address of the user's reaches either program
        with subprocess.Popen(serve, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                while not healthy(port):
                    if server.poll() is not None:
                        sys.exit("llama-server did not start; run .ci/tools")
                    time.sleep(0.2)
                command = [sys.executable, "-m", "assay", "judge", "calibrate", pairs]
                return subprocess.run(command, cwd=folder, env=env).returncode
            finally:
                server.kill()


def healthy(port: int) -> bool:
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


if __name__ == "__main__":
    sys.exit(main())
