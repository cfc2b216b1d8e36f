"""The page's account of each attempt."""

import json

from assay.bench.report import page
from assay.bench.report.attempts import entries_of

CALL = {"type": "assistant", "message": {"content": [{"name": "Bash", "input": {"command": "cat <paper>"}}]}}
AGENT = f"""\
echo '{json.dumps(CALL)}'
case $ASSAY_ATTEMPT in
  1) echo '{{"mean": 4.47, "spread": 1.234}}';;
  2) echo '{{"mean": 4.47, "spread": 9}}';;
  3) echo '{{"mean": "four", "spread": null}}';;
  4) echo '{{"mean": 4.47}}';;
  5) echo 'not JSON';;
  6) exit 3;;
esac > answer && mv answer submission.json
"""


def test_each_attempt_has_its_row_and_a_saved_card_tells_no_expected_value(own, bench, write, tmp_path):
    own.add("dice")
    own.add_result("dice", "spread", 1.234)
    write("agent.sh", AGENT)
    own.settings(agent={"command": "sh agent.sh"}, files=["agent.sh"], attempts=6)
    assert "1 at 100%, 2 at 50%, 3 at 0%" in bench("run", tmp_path, "--workers", 3).out
    rows = page(tmp_path).split("<tbody>")[1:]
    telling = ["2 of 2 right", "outside the tolerance", "text in place of a number", "not answered"]
    telling += ["not valid JSON", "exited with status 3"]
    for row, words in zip(rows, telling, strict=True):
        assert words in row and "Calls Bash" in row and "cat &lt;paper&gt;" in row
    assert "Wrong:</span> spread" in rows[1] and "Right:</span> mean" in rows[1]
    for name in ("card.html", "card.json"):
        bench("card", tmp_path, "--out", tmp_path / name)
        saved = (tmp_path / name).read_text()
        assert "outside the tolerance" in saved and "1.234" not in saved and "Bash" not in saved


def test_a_long_transcript_keeps_its_ends():
    lines = [json.dumps({"type": "text", "part": {"text": f"turn {n} " + "x" * 900}}) for n in range(500)]
    entries = entries_of("\n".join(lines), 10_000)
    assert entries[0].text.startswith("turn 0 ") and entries[-1].text.startswith("turn 499 ")
    assert sum(len(entry.text) for entry in entries) < 12_000
