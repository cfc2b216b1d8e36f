"""Scripted judges, for `ModelServer`. They are no models: each applies a test's functions to the text.

harsh = Scripted(score=lambda text: 3 + text.count("measured"))
with ModelServer(by_model(harsh=harsh, kind=Scripted(score=lambda text: 9))) as server:
    judges = [judge_table(server, "harsh"), judge_table(server, "kind")]
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from model_server import CACHED, Fail, Say


class Asked(NamedTuple):
    kind: str  # Review, Choice, Claims or Edit
    instructions: str
    material: str
    blocks: list  # the kind and the text of each exhibit
    schema: dict

    def __call__(self, kind):
        return next(text for name, text in self.blocks if name == kind)

    @property
    def evidence(self):
        return [text for name, text in self.blocks if name == "evidence"]


def asked(seen):
    """The question in a request, through any of the three APIs."""
    body = seen.body
    *earlier, last = body.get("messages") or body["input"]
    instructions = _text(body.get("system") or body.get("instructions") or earlier[0]["content"])
    material = _text(last["content"])
    mark = re.search(r"tags end in -(\w+)", instructions)[1]
    blocks = re.findall(rf"<(\w+)-{mark}>\n(.*?)\n</\1-{mark}>", material, re.DOTALL)
    schema = json.loads(instructions.rpartition("\n")[2])
    return Asked(schema["title"], instructions, material, blocks, schema)


@dataclass
class Scripted:
    """An entry of a script. `score`, `better`, `claims` and `kind` may return a Say or a Fail instead."""

    score: Callable = lambda text: 5  # for every dimension; it is held to the scale
    errors: Callable = lambda text: []  # pairs of quote and problem
    wish: Callable = lambda text: "A measurement."  # what would change its mind
    verdict: Callable | None = None  # by default, the verdicts share the scale evenly
    better: Callable | None = None  # (first, second) -> "first" | "second"; by default, by `score`
    claims: Callable = lambda before, after, evidence: []  # pairs of claim and backing
    kind: Callable = lambda before, after: "taste"
    context: int = 10**9  # a longer prompt is cut in silence

    def __call__(self, seen):
        question = asked(seen)
        answer = getattr(self, f"_{question.kind.lower()}")(question)
        if isinstance(answer, Say | Fail):
            return answer
        tokens = CACHED + len(question.instructions + question.material) // 3
        return Say(json.dumps(answer), input=min(tokens, self.context))

    def _review(self, question):
        text = question("document")
        score = self.score(text)
        if isinstance(score, Say | Fail):
            return score
        dimensions = question.schema["$defs"]["Scores"]["properties"]
        worst, best = (next(iter(dimensions.values()))[end] for end in ("minimum", "maximum"))
        score = min(max(score, worst), best)
        verdicts = question.schema["properties"]["verdict"]["enum"]
        band = min(int((score - worst) / (best - worst) * len(verdicts)), len(verdicts) - 1)
        return {
            "errors": [{"quote": quote, "problem": problem} for quote, problem in self.errors(text)],
            "scores": dict.fromkeys(dimensions, score),
            "verdict": self.verdict(text) if self.verdict else verdicts[band],
            "would_change_mind": self.wish(text),
        }

    def _choice(self, question):
        first = question("first")
        second = question("second")
        if self.better:
            return _field("better", self.better(first, second))
        return {"better": "first" if self.score(first) >= self.score(second) else "second"}

    def _claims(self, question):
        claims = self.claims(question("before"), question("after"), question.evidence)
        if isinstance(claims, Say | Fail):
            return claims
        return {"claims": [{"claim": claim, "backing": backing} for claim, backing in claims]}

    def _edit(self, question):
        return _field("kind", self.kind(question("before"), question("after")))


def by_model(**scripts):
    """One server for several judges, or for judges and a proposer, told apart by the model's name."""

    def reply(seen):
        script = scripts[seen.body["model"]]
        return script(seen) if callable(script) else script

    return reply


def judge_table(server, model="scripted", **keys):
    """A [[judges]] table for this server. The key comes from `server.env`, or use ModelServer(key=None)."""
    price = {"input": 1, "output": 1}
    return {"model": f"openai:{model}", "base_url": f"{server.url}/v1", "price": price} | keys


def _field(name, value):
    return value if isinstance(value, Say | Fail) else {name: value}


def _text(content):
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content)
