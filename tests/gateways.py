"""A gateway in front of a scripted provider."""

import http.client
import json

from model_server import ModelServer

from assay.models import Wallet
from assay.models.endpoint import Endpoint
from assay.models.gateway import Gateway
from assay.models.spec import CHAT, ModelSpec
from assay.secrets import Secrets

MODEL = "gpt-6.1-sol"  # $2 for a million tokens in, $10 out


class Rig:
    """A gateway in front of a scripted provider, and one caller."""

    def __init__(self, stack, *script, usd=None, record=None, env=None, serving=None, **spec):
        self.server = stack.enter_context(ModelServer(*script, **serving or {}))
        self.wallet = Wallet(usd)
        self.records = []
        spec = ModelSpec(**{"model": f"openai:{MODEL}", **spec})
        endpoint = Endpoint.of(spec, self.server.env | (env or {}))
        gateway = Gateway(endpoint, spec, self.wallet, Secrets(), record or self.records.append)
        self.gateway = stack.enter_context(gateway)
        self.access = stack.enter_context(gateway.admit())

    def send(self, api=CHAT, token=None, raw=None, **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.gateway.door.port, timeout=30)
        raw = raw or json.dumps({"model": MODEL, "messages": [], **body})
        headers = {"Authorization": f"Bearer {token or self.access.token}", "OpenAI-Project": "another"}
        connection.request("POST", f"/v1/{api}", raw, headers)
        return connection

    def post(self, *args, **body):
        connection = self.send(*args, **body)
        try:
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    @property
    def charged(self):
        return sum(call.charge for call in self.records)


def showing(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}
