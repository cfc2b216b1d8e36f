"""Grading Inspect's logs."""

import json
import struct
import zipfile
import zlib

import pytest

from assay.bench import inspect_logs
from assay.bench.inspect_logs import zstd

RIGHT, WRONG = '{"mean": 4.47}', '{"mean": 1}'


def sample(name, answer=RIGHT, **fields):
    return {"id": name, "epoch": 1, "scores": {"file": {"answer": answer}}, **fields}


def members_of(samples, status="success", **run):
    header = {"status": status, "eval": {"task": "suite", "model": "mockllm/model", **run}}
    members = {f"samples/{each['id']}_epoch_{each['epoch']}.json": each for each in samples}
    return {name: json.dumps(value).encode() for name, value in {"header.json": header, **members}.items()}


def zstandard_zip(members):
    """Each member in two frames, as Inspect writes a large one."""
    body = directory = b""
    for name, plain in members.items():
        packed = zstd.compress(plain[:20]) + zstd.compress(plain[20:])
        facts = struct.pack(
            "<5H3I2H", 63, 0, 93, 0, 33, zlib.crc32(plain), len(packed), len(plain), len(name), 0
        )
        directory += b"PK\1\2\x3f\0" + facts + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + facts + name.encode() + packed
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    return body + directory + b"PK\5\6" + end


@pytest.fixture
def log(write):
    return lambda path, *samples, **run: write(path, zstandard_zip(members_of(samples, **run)))


@pytest.fixture
def grade(own, bench, tmp_path):
    own.add("dice", "tides")

    def graded(answers, *options, code=0):
        tasks = ("--tasks", tmp_path / "tasks")
        return bench("grade", "replicationbench", *tasks, "--answers", answers, "--json", *options, code=code)

    return graded


def test_each_sample_is_an_attempt_and_two_cards_compare(log, grade, bench, tmp_path):
    limit = {"limit": {"type": "token"}, "total_time": 9, "working_time": 5}
    first = log("a.eval", sample("dice", **limit), sample("dice", WRONG, epoch=2), sample("tides", ""))
    card = grade(first, "--out", tmp_path / "a.json").json
    assert (card["score"], card["unanswered"], card["entrant"]) == (0.25, 1, "mockllm/model")
    assert (card["attempts"][0]["seconds"], card["attempts"][0]["ended"]) == (
        5,
        "reached Inspect's token limit",
    )
    for name in ("dice", "tides"):  # an Inspect task for each paper, compressed as older logs are
        (tmp_path / "logs" / name).mkdir(parents=True)
        with zipfile.ZipFile(tmp_path / "logs" / name / "run.eval", "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in members_of([sample(1)], task=name).items():
                archive.writestr(member, content)
    grade(tmp_path / "logs", "--out", tmp_path / "b.json")
    found = bench("compare", tmp_path / "a.json", tmp_path / "b.json", "--json").json
    assert found["difference"]["estimate"] == 0.75
    assert "graded first" in bench("compare", first, tmp_path / "b.json", code=2).err


def test_what_inspect_did_not_finish_is_left_out(log, grade, own):
    own.add("cut", "absent")
    samples = sample("dice"), sample("tides", error={"message": "Overloaded"})
    card = grade(
        log("a.eval", *samples, status="error", dataset={"sample_ids": ["dice", "tides", "cut"]})
    ).json
    assert (card["score"], card["floor"]) == (1, 1 / 3)
    reasons = {each["task"]: each["reason"] for each in card["left_out"]}
    assert (
        "Overloaded" in reasons["tides"] and "not finish" in reasons["cut"] and "no log" in reasons["absent"]
    )


def test_a_retry_counts_each_sample_once(log, grade, tmp_path):
    due = {"dataset": {"sample_ids": ["dice", "tides"]}, "task_id": "same"}
    log("logs/1.eval", sample("dice"), status="cancelled", **due)
    log("logs/2.eval", sample("dice"), sample("tides", WRONG), **due)
    card = grade(tmp_path / "logs").json
    assert (len(card["attempts"]), card["score"], card["left_out"]) == (2, 0.5, [])


def test_the_logs_own_score_is_not_believed(log, grade):
    card = grade(log("a.eval", sample("dice", scores={"file": {"value": 1, "answer": WRONG}}))).json
    assert card["score"] == 0 and "own score is another" in card["warnings"][0]


def test_an_answer_is_taken_from_the_scorers_reading_of_it_unless_that_is_cut(log, grade):
    read = {"event": "sandbox", "action": "read_file", "file": "submission.json", "output": "attachment://k"}

    def graded(text, code):
        return grade(log("a.eval", sample("dice", "C", events=[read], attachments={"k": text})), code=code)

    assert graded(RIGHT, 0).json["score"] == 1
    assert "the whole of its" in graded("{\n\nOutput truncated (3 additional lines)", 2).err


WHOLE = members_of([sample("dice")])
PACKED = zstandard_zip(WHOLE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PACKED[:-30], "cannot be read as an Inspect"),
        (PACKED.replace(b"4.47", b"4.48"), "checksum"),
        (PACKED.replace(b"\x28\xb5\x2f\xfd", b"junk"), "header.json cannot be read"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        (zstandard_zip({"other.json": b"{}"}), "not a log of Inspect"),
        (zstandard_zip(WHOLE | {"samples/a.json": b"{"}), "samples/a.json cannot be read"),
        (zstandard_zip(WHOLE | {"samples/a.json": b" " * 2000}), "more than the limit"),
        (zstandard_zip(members_of([])), "holds no samples"),
        (zstandard_zip(members_of([sample("other")])), "is named after a task"),
        (zstandard_zip(members_of([sample("dice", "C")])), "does not show"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_log_is_an_error(grade, write, monkeypatch, content, cause):
    monkeypatch.setattr(inspect_logs, "MAX_BYTES", 1000)
    assert cause in grade(write("logs/a.eval", content).parent, code=2).err


def test_logs_are_mixed_with_nothing_else(log, grade, write, tmp_path):
    log("logs/a.eval", sample("dice"))
    log("logs/b.eval", sample("dice"), model="other")
    assert "several models" in grade(tmp_path / "logs", code=2).err
    write("plain/dice/submission.json", RIGHT)
    write("plain/dice/left-by-the-agent.eval", "junk")
    assert grade(tmp_path / "plain").json["score"] == 0.5
    log("plain/a.eval", sample("dice"))
    assert "holds both" in grade(tmp_path / "plain", code=2).err
    assert "log convert" in grade(write("json/2026-01-05T10-00_suite_a.json", {}).parent, code=2).err
