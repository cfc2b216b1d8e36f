import socket

import pytest
from hub_server import HubServer


@pytest.fixture
def hub(monkeypatch):
    """With a check that the client connects to nothing else."""
    connect = socket.create_connection
    elsewhere = []

    def only_to_the_server(address, *arguments, **options):
        if f"http://{address[0]}:{address[1]}" != server.url:
            elsewhere.append(address)
            raise OSError("not the test's server")
        return connect(address, *arguments, **options)

    with HubServer() as server:
        monkeypatch.setattr(socket, "create_connection", only_to_the_server)
        yield server.point(monkeypatch)
    assert not elsewhere


@pytest.fixture
def pauses(monkeypatch, hub):
    """What would have been slept."""
    pauses = []
    monkeypatch.setattr("assay.audit.publishing.hub.sleep", pauses.append)
    return pauses
