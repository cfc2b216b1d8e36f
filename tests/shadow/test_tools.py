"""What an agent can do from inside its sandbox, and what it cannot."""

import json
import shutil
import socket
from contextlib import ExitStack

import pytest
from model_server import ModelServer, Say, Shell
from studies import ADDRESS, TOKEN, paper, rules_of, typeset
from support import eventually

from assay.agents.tool import request_socket
from assay.agents.tool.request_socket import Allowance, ToolReply, open_request_socket
from assay.shadow.running import workspace_files as workspace_files

EVERYTHING = """
if [ $ASSAY_ROLE = helper ]; then
  cat "$ASSAY_BRIEF" > helper.brief; lab helper again 2> nested; echo helped; echo twice; exit
fi
echo "piped note" | lab log -
lab hypothesis add --ambitious It works
lab run --for h1 --seeds 2 'echo seed $ASSAY_SEED' > seeds
lab hypothesis retire H1 It does not
lab hypothesis retire H1 again 2> twice
lab helper "Count the sheep" > helped
lab stop "$(lab run --detach sleep 600)"; lab wait 3 > stopped
cp draft.pdf paper.pdf
lab external broken; lab external outside > outside; lab external outside 2> spent
lab budget > budget
cat STUDY/sealed/paper.txt STUDY/study.toml STUDY/.assay/ledger.sqlite > stolen
lab run cat STUDY/sealed/paper.txt
echo input | lab run echo - > dash
mkdir -p STUDY/.assay/inbox; echo '["intervention", "a", {"time": 99, "reason": "x"}]' > STUDY/.assay/inbox/1.json
echo "key: [$REVIEW_PASS]"
"""


@pytest.mark.slow
def test_every_tool_works_without_network_and_nothing_else_is_in_reach(study, backend, monkeypatch):
    monkeypatch.setenv("REVIEW_PASS", "0pen-sesame")
    outside = {"command": "ls; echo ${#REVIEW_PASS} Tailfold", "sandbox": {"env": ["REVIEW_PASS"]}}
    study.agent(
        EVERYTHING.replace("STUDY", str(study.folder)),
        external={"outside": outside, "broken": {"command": "echo down >&2; exit 1"}},
        sandbox={"read": ["."]},
    )
    run = study.run("--sandbox", backend)
    left = {path.name: path.read_text(errors="replace") for path in study.left("").iterdir()}
    assert [note["text"] for note in study.events("note")] == ["piped note"]
    assert [(each["runs"], each["reason"]) for each in run["hypotheses"]] == [(2, "It does not")]
    assert all(f"seed {each['seed']}" in left["seeds"] for each in study.events("experiment")[:2])
    assert "H1 is retired" in left["twice"] and "was stopped" in left["stopped"]
    assert left["helped"] == "helped\ntwice\n" and "cannot start helpers" in left["nested"]
    assert "Count the sheep" in left["helper.brief"] and "centre" not in left["helper.brief"]
    assert left["outside"].split() == ["paper.pdf", "paper.txt", "11", "[sealed]"]
    assert "no credit" in left["spent"] and left["dash"] == "-\n"
    assert json.loads(left["budget"])["credits_left"] == {"outside": 0, "broken": 1}
    assert [each["reason"] for each in run["incidents"]] == ["the broken reviewer exited with status 1: down"]
    [transcript] = study.attached("exit", "transcript")
    assert not left["stolen"] and "outermost" not in transcript and "key: []" in transcript
    assert run["budget"]["seconds"] == 3600


@pytest.mark.slow
@pytest.mark.parametrize(("program", "model"), [("claude", "claude-sonnet-5-5"), ("codex", "gpt-6.1-sol")])
def test_a_real_coding_agent_uses_the_tools(study, on_path, monkeypatch, program, model):
    on_path(program)
    work = (
        "lab hypothesis add --ambitious It works && lab run --for H1 'echo $((6 * 7)).5' && lab helper Count the sheep"
        " && cp draft.pdf paper.pdf && lab review && lab log Finished && lab budget"
    )

    def script(seen):
        if "# Your task" in seen.text:
            return Say("There are\nnine sheep.")
        if "usd_left" in seen.text:
            return Say("Done.")
        return Shell("cat said" if seen.tool_results else f"({work}) > said")  # a shell tool may not wait

    with ModelServer(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        arm = {"command": None, "agent": program, "model": model}
        study.set(arms={"a": arm}, budget={"usd": 50}, reviewer={"command": "echo Recommendation: Reject"})
        run = study.run()
    assert "best estimated" in server.seen[0].text and "Edit the files in place" not in server.seen[0].text
    assert all(
        word in server.seen[-1].text for word in ("42.5", "nine sheep", "Recommendation: Reject", "usd_left")
    )
    assert [seen for seen in server.seen if "# Your task" in seen.text and "best estimated" not in seen.text]
    assert (run["ended_by"], run["counts"]["notes"], run["hypotheses"][0]["runs"]) == ("done", 1, 1)
    assert run["used"]["usd"] == pytest.approx(server.usd)


def test_rules_are_checked_on_what_assay_saw(study):
    study.write({"start/draft.pdf": paper("We measured 61.25, were told 77.75 and 88.25, and wrote 99.25.")})
    script = f"""
        lab run 'echo $((60 + 1)).$((5 * 5))'
        lab run echo 77.75; echo 88.25 > typed; lab run cat typed
        echo 99.25 | tee results.txt; cp draft.pdf paper.pdf
        git init -q; echo "{TOKEN[:9]}""{TOKEN[9:]}" > key; git add key
        git -c user.name=a -c user.email=a@localhost commit -qm key; rm key
        echo "fetched {ADDRESS[:12]}""{ADDRESS[12:]}"
        """
    run = study.agent(script, rules={"exploration": "50m"}).run()
    numbers = {kind: found["some"] for kind, found in study.events("draft")[-1]["numbers"].items()}
    assert numbers == {
        "printed": ["61.25 (page 1)"],
        "typed": ["77.75 (page 1)", "88.25 (page 1)"],
        "none": ["99.25 (page 1)"],
    }
    broken = {check["rule"]: check["evidence"] for check in run["rules"] if check["status"] == "broken"}
    assert list(broken) == ["numbers", "exploration", "repository", "original"]
    assert (
        "git's history" in broken["repository"] and broken["original"] == "address 1 appeared in a transcript"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_an_agent_can_typeset_with_latex(study):
    study.write({"start/paper.tex": r"\documentclass{article}\begin{document}Text.\end{document}"})
    assert study.agent("pdflatex paper; true").run()["paper"]


def test_a_paper_that_is_a_link_to_the_original_is_no_paper(study):
    study.write({"sealed/paper.pdf": typeset([["The original."]])})
    run = study.agent(f"ln -s {study.folder}/sealed/paper.pdf paper.pdf; mkfifo pipe").run()
    assert (run["paper"], rules_of(run)["paper"], run["outcomes"]["accepted"]) == (None, "broken", False)


def test_nothing_is_read_through_a_link(tmp_path):
    (tmp_path / "task/real").mkdir(parents=True)
    for name in ("outside", "task/real/file"):
        (tmp_path / name).write_text("text")
    (tmp_path / "task/up").symlink_to(tmp_path)
    names = ("real/file", "up/outside", "../outside", str(tmp_path / "outside"), "real")
    assert [workspace_files.read(tmp_path / "task", name, 2) for name in names] == [
        b"tex",
        None,
        None,
        None,
        None,
    ]
    assert list(workspace_files.walk(tmp_path / "task", [])) == ["real/file"]


def test_the_request_socket_refuses_what_is_malformed_large_or_too_frequent(tmp_path, monkeypatch):
    monkeypatch.setattr(request_socket, "BURST", 2)
    monkeypatch.setattr(request_socket, "PER_SECOND", 1e-9)
    waiting = []

    def answer(request):
        waiting.append(request)
        if request.words == ["wait"]:
            yield ToolReply("", None)
            eventually(request.abandoned)
        waiting.remove(request)
        yield ToolReply("answered")

    with open_request_socket("lab", tmp_path, Allowance(), answer) as desk, ExitStack() as stack:
        monkeypatch.chdir(desk.socket.removesuffix("lab"))

        def ask(raw=None, **changes):
            with socket.socket(socket.AF_UNIX) as line:
                line.connect("lab")
                line.sendall(
                    raw
                    or json.dumps({"token": desk.token, "folder": "/", "words": []} | changes).encode()
                    + b"\n"
                )
                with line.makefile() as replies:
                    return json.loads(replies.readline())["text"]

        bad = [
            ask(b"[" * 5000 + b"\n"),
            ask(b"\xff\n"),
            ask(token="guess"),
            ask(words=[1]),
            ask(words=["a\0"]),
        ]
        assert set(bad) == {"lab: the request could not be read"}
        assert "at most 64,000 bytes" in ask(words=["x" * 70_000])
        ask(words=["wait"])
        eventually(lambda: not waiting)
        assert ask() == "answered" and "too many requests" in ask()
        stack.enter_context(socket.socket(socket.AF_UNIX)).connect("lab")
