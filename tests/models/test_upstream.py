"""How the gateway reaches a provider: proxies, certificates and keys. Every server is on loopback."""

import ssl
import subprocess
from urllib.request import getproxies

import pytest
from model_server import KEY, ModelServer, Say

from assay.errors import BadInput, Denied
from assay.models.spec import MESSAGES

BEHIND_PROXY = "provider.invalid"  # only the scripted proxy is told this name


@pytest.fixture
def proxy(monkeypatch):
    for kind in getproxies():
        monkeypatch.delenv(f"{kind}_proxy", raising=False)
        monkeypatch.delenv(f"{kind}_proxy".upper(), raising=False)
    return lambda address, variable="HTTP_PROXY": monkeypatch.setenv(variable, address)


def test_a_proxy_needs_no_scheme(rig, proxy):
    with ModelServer(Say("ok")) as server:
        proxy(server.url.removeprefix("http://"))
        assert rig(base_url=f"http://{BEHIND_PROXY}/v1", key_env="OPENAI_API_KEY").post()[0] == 200
        assert server.seen[0].headers["Host"] == BEHIND_PROXY


@pytest.mark.parametrize("address", ["socks5://127.0.0.1:1080", "127.0.0.1:port", "http://", "a b"])
def test_a_proxy_that_cannot_be_used_is_named(rig, proxy, address):
    proxy(address)
    with pytest.raises(BadInput, match="HTTP_PROXY"):
        rig(base_url=f"http://{BEHIND_PROXY}/v1")


@pytest.mark.parametrize("is_up", [False, True])
def test_what_a_proxy_does_not_pass_on_is_free(rig, proxy, is_up):
    with ModelServer() as gone:
        pass
    with ModelServer() as refusing:
        proxy((refusing if is_up else gone).url.replace("//", "//me:hunter2@"), "HTTPS_PROXY")
        rig = rig(base_url=f"https://{BEHIND_PROXY}/v1", usd=1)
        status, text = rig.post()
    assert (status, rig.charged) == (403 if is_up else 424, 0)
    assert "HTTPS_PROXY" in text and "hunter2" not in text


def test_a_companys_authority_is_trusted_once_it_is_named(rig, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key")
    doubting = rig(Say("ok"), usd=1, serving={"tls": tls})
    assert "NODE_EXTRA_CA_CERTS" in doubting.post()[1]
    assert (type(doubting.access.halt), doubting.charged) == (Denied, 0)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "ca.pem"))
    assert rig(Say("ok"), serving={"tls": tls}).post()[0] == 200


@pytest.mark.parametrize("key", ["", "a-personal-key"])
def test_a_companys_token_goes_as_a_bearer(rig, key):
    rig = rig(Say("ok"), model="anthropic:m", env={"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_API_KEY": key})
    assert rig.post(MESSAGES)[0] == 200
    headers = rig.server.seen[0].headers
    assert headers["Authorization"] == f"Bearer {KEY}" and "x-api-key" not in headers
