"""What a run of days needs: being woken with results, one conversation, and a transcript of any length."""

import threading
from contextlib import contextmanager

import pytest
from model_server import Fail, ModelServer, Say, Shell
from studies import ADDRESS, PASSAGE, TOKEN, rules_of
from support import eventually

from assay.secrets import Secrets
from assay.shadow.events import Transcribed
from assay.shadow.organisers import intervene
from assay.shadow.planning.seal import Seal, marks_of
from assay.shadow.record import RunRecord
from assay.shadow.running import supervisor, transcripts

TURN = 'echo >> turns; turn=$(wc -l < turns); cp "$ASSAY_BRIEF" brief.$turn\n'


def endings(study):
    return [each["ended"] for each in study.events("exit")]


@contextmanager
def telling_of_results(study, how_many):
    """Leaves the file `recorded` for the agent, which could not ask `lab` without having the result."""

    def tell():
        eventually(lambda: study.left("turns").exists() and len(study.events("result")) == how_many)
        study.left("recorded").touch()

    teller = threading.Thread(target=tell)
    teller.start()
    yield
    teller.join()


def test_an_agent_is_woken_with_each_result_and_its_experiments_live_on(study):
    script = """
        case $turn in
          1) lab run --detach 'until [ -e second ]; do sleep 0.02; done; echo slow $((6 * 7))'
             lab run --detach 'echo quick $((3 * 7)); exit 1';;
          2) touch second; until [ -e recorded ]; do sleep 0.02; done; sleep 0.05; cp draft.pdf paper.pdf;;
        esac
        """
    with telling_of_results(study, 2):
        run = study.agent(TURN + script).run()
    _, second, third = study.attached("session", "brief")
    assert "has failed:\n\nquick 21" in second and "is under way" in second
    assert "slow 42" in third and "quick 21" not in third
    assert (endings(study), run["ended_by"], run["incidents"]) == (["waiting", "waiting", "done"], "done", [])


def test_a_result_that_was_had_given_up_or_done_without_wakes_nobody(study):
    script = """
        lab run true; lab stop "$(lab run --detach sleep 600)"
        lab run --detach true; lab wait 2
        until [ -e recorded ]; do sleep 0.02; done; sleep 0.05; cp draft.pdf paper.pdf
        """
    with telling_of_results(study, 3):
        study.agent(TURN + script).run()
    assert endings(study) == ["done"]


def test_an_agent_sleeps_through_its_helpers_own_experiments(study):
    script = f"""
        if [ $ASSAY_ROLE = helper ]; then
          echo "[$ASSAY_CONVERSATION]" > helpers; lab run 'touch begun; sleep 0.4'; sleep 0.3; echo Nine sheep; exit
        fi
        {TURN}
        [ $turn = 2 ] && exit
        lab helper --detach Count; until [ -e begun ]; do sleep 0.02; done
        """
    study.agent(script).run()
    assert "Nine sheep" in study.left("brief.2").read_text() and endings(study) == ["waiting", "done"]
    assert study.left("helpers").read_text() == "[]\n"


def test_an_organiser_wakes_a_sleeping_agent(study):
    def speak():
        eventually(lambda: study.left("turns").exists() and study.events("exit"))
        intervene(study.folder, "a", "It sleeps", False, {"say": "Give it up"})

    speaker = threading.Thread(target=speak)
    speaker.start()
    study.agent(TURN + "if [ $turn = 1 ]; then lab run --detach sleep 600; else lab stop 1; fi").run()
    speaker.join()
    assert "Give it up" in study.left("brief.2").read_text() and endings(study) == ["waiting", "done"]


def test_a_conversation_lasts_until_resuming_it_keeps_failing(study, monkeypatch):
    monkeypatch.setattr(supervisor, "PAUSES", (0, 0, 0, 0))
    script = """
        ls "$ASSAY_CONVERSATION" | wc -l >> found
        touch "$ASSAY_CONVERSATION/$turn"
        [ $turn = 4 ]
        """
    run = study.agent(TURN + script).run()
    assert study.left("found").read_text().split() == ["0", "1", "2", "0"]
    assert "begins a new one" in run["incidents"][-1]["reason"]


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize(("program", "model"), [("claude", "claude-sonnet-5-5"), ("codex", "gpt-6.1-sol")])
def test_a_real_agent_resumes_when_woken_and_starts_afresh_if_it_cannot(
    study, on_path, monkeypatch, program, model
):
    on_path(program)
    monkeypatch.setattr(supervisor, "PAUSES", (0, 0, 0, 0))

    def script(seen):
        if "result 42" not in seen.text:
            return (
                Say("I remember this.")
                if seen.tool_results
                else Shell("lab run --detach 'echo result $((6 * 7))'")
            )
        return Fail(400, "This conversation is spoiled") if "I remember this." in seen.text else Say("Done.")

    with ModelServer(script) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        run = study.set(arms={"a": {"agent": program, "model": model}}).run()
    assert (endings(study), run["ended_by"]) == (["waiting", "crash", "crash", "done"], "done")


def test_a_long_transcript_is_recorded_in_parts_that_no_step_can_see(study, backend, monkeypatch):
    monkeypatch.setattr(transcripts, "PART", 40_000)
    script = f"""
        seq 20000; echo "{TOKEN[:9]}""{TOKEN[9:]} {ADDRESS[:12]}""{ADDRESS[12:]}"; seq 20000; echo aside >&2
        cat {study.folder}/.assay/logs/*/*/* > stolen 2> /dev/null; true
        """
    run = study.agent(script, sandbox={"read": [".", ".assay/logs"]}).run("--sandbox", backend)
    numbers = "".join(f"{number}\n" for number in range(1, 20001))
    parts = study.attached("transcript", "transcript")
    assert len(parts) > 4 and "".join(parts) == f"{numbers}[redacted] {ADDRESS}\n{numbers}aside\n"
    assert rules_of(run)["original"] == "broken" and not study.left("stolen").read_text()
    assert not list(study.folder.glob(".assay/logs/a/*"))
    study("release", "--out", study.folder / "release")
    files = sorted(study.folder.glob("release/runs/a/transcripts/session-0001-*/out-*.txt"))
    assert "".join(file.read_text() for file in files) == f"{numbers}[redacted] https://[sealed]\n{numbers}"


@pytest.mark.slow
@pytest.mark.thorough
def test_no_amount_of_output_ends_a_session(study):
    script = "yes 'a line of an endless transcript' | head -n 2500000; echo Finished"
    run = study.agent(script).run()
    parts = study.attached("transcript", "transcript")
    assert (run["incidents"], study.events("exit")[0]["summary"]) == ([], "Finished")
    assert sum(map(len, parts)) == 32 * 2_500_000 + 9 and study.events("transcript")[-1]["segment"] > 7


@pytest.mark.parametrize("hidden", [TOKEN, PASSAGE.replace(" ", "\n"), "\u00e9\u20ac" * 3])
def test_no_cut_or_new_file_splits_what_must_be_masked_and_a_kill_repeats_nothing(
    tmp_path, monkeypatch, hidden
):
    monkeypatch.setattr(transcripts, "PART", 1000)
    monkeypatch.setattr(transcripts, "MARGIN", 200)
    seal = Seal(marks_of([PASSAGE]), [], [])

    def mask(text):
        return seal.scrub(Secrets().redact(text))

    for lead in range(940, 1001, 3):
        whole = f"{'.' * lead}{hidden}{'.' * 1500}"
        (tmp_path / "000000.out").write_bytes(whole.encode()[:1000])
        (tmp_path / "000001.out").write_bytes(whole.encode()[1000:])
        course = RunRecord("a", "a", None)
        first = next(transcripts.unrecorded(tmp_path, course, mask, is_whole=False))
        course.all(Transcribed).append(first.event)
        rest = transcripts.unrecorded(tmp_path, course, mask, is_whole=True)
        assert "".join(mask(part.text) for part in (first, *rest)) == mask(whole)
