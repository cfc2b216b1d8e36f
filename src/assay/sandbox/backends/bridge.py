"""Runs inside a sandbox without network: `bridge.py PORT SOCKET|HOST COMMAND...` serves the Unix socket,
or that port of the host, on the sandbox's own loopback, and becomes the command."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def serve(listener: socket.socket, place: str) -> None:
    is_local = place.startswith("/")
    while True:
        inside = listener.accept()[0]
        outside = socket.socket(socket.AF_UNIX if is_local else socket.AF_INET)
        with suppress(OSError):
            outside.connect(place if is_local else (place, listener.getsockname()[1]))
        for ends in ((inside, outside), (outside, inside)):
            threading.Thread(target=pump, args=ends, daemon=True).start()


if __name__ == "__main__":
    port, place, *command = sys.argv[1:]
    listener = socket.create_server(("127.0.0.1", int(port)))
    if not os.fork():
        serve(listener, place)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], command)
