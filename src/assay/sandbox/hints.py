"""Saying what a failed step most likely lacked inside its sandbox."""

import re

HINTS = {
    r"(?i)address family not supported|DistNetworkError|RendezvousConnectionError": (
        "The sandbox has no network: download in `{setup}`. Without user namespaces, Landlock gives no loopback "
        "either, which torchrun and local servers need. For those, get bubblewrap to work (`assay doctor` says how), "
        "or set `sandbox.network = true`, which opens the whole network."
    ),
    r"OfflineModeIsEnabled|LocalEntryNotFoundError|couldn't connect to 'https://huggingface": (
        "The sandbox has no network, and this is not in its Hugging Face cache. If it is in yours, list that folder "
        "(~/.cache/huggingface, or what HF_HOME names) under `sandbox.read`. Or download it in `{setup}`."
    ),
    r"CUDA unknown error|cudaErrorUnknown|CUDA_ERROR_UNKNOWN|nvidia-uvm": (
        "A step cannot load NVIDIA's drivers. If /dev/nvidia-uvm is missing, run `sudo nvidia-modprobe -u -c=0`."
    ),
    r"Read-only file system": (
        "Only the step's copy of the task, $ASSAY_OUT, $HOME and $TMPDIR are writable. Large files and "
        "folders of the task are read-only: if one is old output, move it out of the folder."
    ),
    r"(?i)network is unreachable|name resolution|name or service not known|could not resolve|dns error"
    r"|dial (tcp|udp)|offline mode \(--offline\)|--offline was specified": (
        "The sandbox has no network. Download in `{setup}`, or set `sandbox.network = true`."
    ),
    r"ModuleNotFoundError|No module named": (
        "Steps use the task's .venv, or else the `python` on your PATH. Activate the right environment, "
        "or make one in `{setup}`."
    ),
    r"(?m)(command )?not found$": "A program is missing. Put it on your PATH, or install it in `{setup}`.",
    r"No such file or directory|FileNotFoundError|Permission denied|PermissionError": (
        "A step sees only the task's files and `sandbox.read`; only the scorer sees `private`. "
        "List other paths under `sandbox.read` and open them as /… or ~/…, not as ../…; "
        "write only to the task's copy, $ASSAY_OUT or $TMPDIR."
    ),
    r"KeyError: '[A-Z][A-Z0-9_]+'|unbound variable|parameter not set": (
        "Steps start with a cleared environment. List the variable under `sandbox.env`."
    ),
}
LINES, WIDTH = 20, 300


def tail(output: str) -> str:
    return "\n".join(line[:WIDTH] for line in output.rstrip()[-LINES * WIDTH * 10 :].splitlines()[-LINES:])


def explain(output: str, setup: str = "score.setup") -> str:
    """The end of a failed step's output and a hint, to follow a sentence. `setup` is this job's key for that."""
    end = tail(output)
    if not end:
        return "."
    hint = next((f"\n{hint}" for pattern, hint in HINTS.items() if re.search(pattern, end)), "")
    return ":\n" + "\n".join(f"  | {line}" for line in end.splitlines()) + hint.format(setup=setup)
