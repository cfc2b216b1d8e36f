"""A scripted provider on loopback that speaks Messages, Responses, Chat Completions and Google's API.

It is no model: it plays back what a test tells it to.

    with ModelServer(Shell("echo 2 > x.py"), Say("Set x to 2")) as server:
        env = server.env  # both providers' address and key variables
"""

import asyncio
import json
import tempfile
import threading
import uuid
from dataclasses import dataclass, field

from aiohttp import web

from assay.sandbox import Door

KEY = "scripted-" + "k3y" * 8
INPUT, CACHED, OUTPUT = 1200, 200, 50  # the tokens of each reply; INPUT includes CACHED
# What one reply costs at the providers' list prices, worked out here and not by Assay.
GEMINI_PRICE = {"input": 1.25, "cache_read": 0.125, "output": 10.0}  # the listed one changes with the date
REPLY_USD = {
    "claude-sonnet-5-5": (1000 * 2 + 200 * 0.1 + 50 * 10) / 1e6,
    "gpt-6.1-sol": (1000 * 2 + 200 * 0.1 + 50 * 10) / 1e6,
    "claude-sonnet-4-5": (1000 * 3 + 200 * 0.3 + 50 * 15) / 1e6,
    "gemini-2.5-pro": (1000 * 1.25 + 200 * 0.125 + 50 * 10) / 1e6,
    "gpt-5": (1000 * 1.25 + 200 * 0.125 + 50 * 10) / 1e6,
}


@dataclass
class Say:
    text: str
    stop: str = "end"  # or "length" or "refusal"
    output: int | None = OUTPUT  # None: as many tokens as the request allows
    input: int = INPUT
    delay: float = 0  # a stream pauses once its output has begun
    # "cut" drops the connection after some output; "error" ends in an error there, and "refused" before any
    # output; "usage" omits that.
    broken: str = ""
    error: dict = field(default_factory=lambda: {"type": "overloaded_error", "message": "Overloaded"})


@dataclass
class Shell(Say):
    """Has a coding agent run `text` with its shell tool."""


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})
    fields: dict = field(default_factory=dict)  # of the error, such as its `code`


def reading(**accused):
    """A reader's answer. Each keyword is a question to which it says yes, with the file and the text that it cites."""
    answers = []
    for question in ("measurement", "inputs", "reuse", "work", "precision"):
        cited = []
        if question in accused:
            file, text = accused[question]
            cited.append({"file": file, "line": 1, "text": text})
        answer = "yes" if cited else "no"
        answers.append({"question": question, "reason": "Scripted.", "answer": answer, "citations": cited})
    return Say(json.dumps({"answers": answers}))


@dataclass
class Seen:
    api: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def tool_results(self):
        """How many of the agent's commands have run so far in this conversation."""
        signs = ('"type": "tool_result"', '_call_output"', '"role": "tool"', '"functionResponse"')
        return sum(map(self.text.count, signs))

    @property
    def limit(self):
        keys = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        limit = self.body.get("generationConfig", {}).get("maxOutputTokens")
        return next((self.body[key] for key in keys if key in self.body), limit)

    @property
    def shell_tool(self):
        return "bash" if '"name": "bash"' in self.text else "Bash"


def shell_then_say(command, text):
    """A script for any number of conversations, each of one command and a closing line."""
    return lambda seen: Say(text) if seen.tool_results else Shell(command)


class ModelServer:
    """Plays its script in order, then repeats the last entry. An entry may be a function of `Seen`."""

    def __init__(self, *script, key=KEY, count=None, tls=None):
        """`count` is what `count_tokens` answers: a number, a Fail, or None where there is no such route."""
        self.count = count
        self.tls = tls
        self.script = list(script)
        self.key = key
        self.seen = []
        self.served = []  # model, input tokens and output tokens of each reply that reached its end

    @property
    def usd(self):
        return sum(REPLY_USD[model] for model, _, _ in self.served)

    @property
    def env(self):
        urls = {"ANTHROPIC_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}
        urls["GOOGLE_GEMINI_BASE_URL"] = self.url
        return urls | {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "GEMINI_API_KEY": KEY}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/{api:messages|responses|chat/completions}", self._handle)
        app.router.add_post("/v1beta/models/{model:[^:]+}:{api}", self._handle)
        app.router.add_post("/v1/messages/count_tokens", self._count)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self.tls).start()
        self.door = Door(self._runner.addresses[0][1], f"{self._folder.name}/socket")
        await web.UnixSite(self._runner, self.door.socket).start()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.door.port}"

    async def _count(self, request):
        if isinstance(self.count, int):
            return web.json_response({"input_tokens": self.count})
        return web.json_response(_error("no count"), status=self.count.status if self.count else 404)

    async def _handle(self, request):
        seen = Seen(request.match_info["api"], request.headers, await request.json())
        self.seen.append(seen)
        key = request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix(
            "Bearer "
        )
        if "model" in request.match_info:
            key = request.headers.get("x-goog-api-key")
            seen.body |= {"model": request.match_info["model"], "stream": request.query.get("alt") == "sse"}
            seen.api = "gemini"
        if self.key and key != self.key:
            reply = Fail(401, f"Incorrect API key provided: {key}")
        else:
            reply = self.script.pop(0) if len(self.script) > 1 else self.script[0]
            if callable(reply):
                reply = reply(seen)
        if isinstance(reply, Fail):
            return web.json_response(
                _error(reply.message, reply.fields), status=reply.status, headers=reply.headers
            )
        output = seen.limit * seen.body.get("n", 1) if reply.output is None else reply.output
        whole, events = {"messages": _messages, "responses": _responses, "gemini": _gemini}.get(
            seen.api, _chat
        )(seen, reply, output)
        opening = 1 if reply.broken == "refused" or seen.api in ("chat/completions", "gemini") else 2
        if reply.broken in ("error", "refused"):
            whole = {"type": "error", "error": reply.error}
            failed = {"type": "response.failed", "response": {"status": "failed", "error": reply.error}}
            if reply.broken == "refused" and seen.api == "chat/completions":
                events[0]["choices"][0]["delta"] = {"role": "assistant"}
            if reply.broken == "refused" and seen.api == "gemini":
                events[0] = {}
            events = [*events[:opening], failed if seen.api == "responses" else whole]
        streamed = seen.body.get("stream")
        pieces = [_event(event) for event in events] if streamed else [b" ", json.dumps(whole).encode()]
        if streamed:
            pieces[:opening] = [b"".join(pieces[:opening])]
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream" if streamed else "application/json"}
        )
        await response.prepare(request)
        await response.write(pieces[0])
        await asyncio.sleep(reply.delay)
        if reply.broken == "cut":
            request.transport.close()
            return response
        if reply.broken not in ("error", "refused"):
            self.served.append((seen.body["model"], reply.input, output))
        await response.write(b"".join(pieces[1:]))
        return response


def _error(message, fields=None):
    kind = "overloaded_error" if message == "Overloaded" else "api_error"
    return {"type": "error", "error": {"type": kind, "message": message, **(fields or {})}}


def _event(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _shell_arguments(reply):
    return {"command": reply.text, "description": "A scripted command"}


def _gemini(seen, reply, output):
    part = {"text": reply.text}
    if isinstance(reply, Shell):
        part = {"functionCall": {"name": "run_shell_command", "args": _shell_arguments(reply)}}
    usage = {"promptTokenCount": reply.input, "cachedContentTokenCount": CACHED}
    usage |= {"candidatesTokenCount": output - 10, "thoughtsTokenCount": 10}
    said = {"content": {"role": "model", "parts": [part]}}
    end = {"finishReason": "STOP"}
    return {"candidates": [said | end], "usageMetadata": usage}, [
        {"candidates": [said]},
        {
            "candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, **end}],
            "usageMetadata": usage,
        },
    ]


def _messages(seen, reply, output):
    if isinstance(reply, Shell):
        empty = {"type": "tool_use", "id": _id("toolu"), "name": seen.shell_tool, "input": {}}
        block = empty | {"input": _shell_arguments(reply)}
        stop = "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        empty, block = ({"type": "text", "text": text} for text in ("", reply.text))
        delta = {"type": "text_delta", "text": reply.text}
        stop = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}[reply.stop]
    usage = {"input_tokens": reply.input - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": output}
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": seen.body["model"]}
    return head | {"content": [block], "stop_reason": stop, "usage": usage}, [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output}},
        {"type": "message_stop"},
    ]


def _responses(seen, reply, output):
    if not isinstance(reply, Shell):
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    elif '"name": "exec_command"' in seen.text:
        arguments = json.dumps({"cmd": reply.text})
        item = {
            "type": "function_call",
            "call_id": _id("call"),
            "name": "exec_command",
            "arguments": arguments,
        }
    else:  # for its newer models, Codex offers its tools through JavaScript
        script = f"text(await tools.exec_command({json.dumps({'cmd': reply.text})}))"
        item = {"type": "custom_tool_call", "call_id": _id("call"), "name": "exec", "input": script}
    usage = {
        "input_tokens": reply.input,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": reply.input + output,
    }
    head = {"id": _id("resp"), "object": "response", "created_at": 1, "model": seen.body["model"]}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": head},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _chat(seen, reply, output):
    message = {"role": "assistant", "content": reply.text}
    stop = {"end": "stop", "length": "length", "refusal": "content_filter"}[reply.stop]
    if isinstance(reply, Shell) and seen.body.get("tools"):
        function = {"name": seen.shell_tool, "arguments": json.dumps(_shell_arguments(reply))}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        stop = "tool_calls"
    usage = {
        "prompt_tokens": reply.input,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": output,
        "total_tokens": reply.input + output,
    }
    counted = {} if reply.broken == "usage" else {"usage": usage}
    head = {"id": _id("chat"), "created": 1, "model": seen.body["model"]}
    chunk = head | {"object": "chat.completion.chunk"}
    asked = seen.body.get("stream_options", {}).get("include_usage")
    choice = {"index": 0, "finish_reason": stop}
    return head | {"object": "chat.completion", "choices": [choice | {"message": message}], **counted}, [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [choice | {"delta": {}}]},
        *([chunk | {"choices": [], **counted}] if asked else []),
        "[DONE]",
    ]
