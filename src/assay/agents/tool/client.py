"""The program on an agent's PATH. It only carries words to Assay and back, on the standard library alone."""

import json
import os
import socket
import sys


def main(folder: str, name: str) -> int:
    words = sys.argv[2:]
    if words[-1:] == ["-"] and words[0] != "run":  # in a command, it means something to that command
        words[-1] = sys.stdin.read()
    with open(os.path.join(os.path.dirname(__file__), "token")) as token:
        request = {"token": token.read(), "folder": os.getcwd(), "words": words}
    os.chdir(folder)  # a socket's path holds about 100 bytes, which its folder alone may pass
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(name)
        try:
            line.sendall(json.dumps(request).encode() + b"\n")
        except BrokenPipeError:
            print(f"{name}: the request was cut short", file=sys.stderr)  # the reply says why
        for reply in map(json.loads, line.makefile("rb")):
            print(reply["text"], file=sys.stderr if reply["aside"] else sys.stdout, flush=True)
            if reply["status"] is not None:
                return int(reply["status"])
    raise ConnectionError("Assay hung up")


if __name__ == "__main__":
    place, program = os.path.split(sys.argv[1])
    try:
        sys.exit(main(place, program))
    except OSError as error:
        sys.exit(f"{program}: cannot reach Assay ({error!r})")
