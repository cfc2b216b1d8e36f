"""Diffs and a program's output, as pages draw them."""

import difflib
import random

import pytest

from assay.files import File
from assay.pages.diffs import diff_of, read_diff
from assay.pages.terminal import as_shown

LIKE_HEADERS = ["-- a/x", "++ b/x", "++i;", "@@ -1 +1 @@", "\\ No newline", "", " ", "<b>", "x = 1", '"""']


@pytest.mark.parametrize("seed", range(40))
def test_both_sides_of_a_diff_read_back_whatever_their_lines_look_like(seed):
    draws = random.Random(seed)
    before, after = (draws.choices(LIKE_HEADERS, k=draws.randint(1, 8)) for _ in range(2))
    text = "\n".join(difflib.unified_diff(before, [*after, "end"], "a/f.py", "b/f.py", n=9, lineterm=""))
    first, second = read_diff(f"{text}\n{text}\n").files
    assert first.name == second.name == "f.py"
    assert [line.text for line in second.lines if line.old] == before
    assert [line.text for line in second.lines if line.new] == [*after, "end"]
    assert all(line.shown.striptags() == " ".join(line.text.split()) for line in second.lines)


def test_a_hunk_that_begins_inside_a_string_is_coloured_as_the_file_is():
    old, new = ({"f.py": File(b'"""\n' + b"if\n" * 9 + b'"""\n' + end)} for end in (b"pass\n", b"del x\n"))
    lines = {line.text: line.shown for line in diff_of(old, new).files[0].lines}
    assert ['class="k"' in lines[text] for text in ("if", "pass", "del x")] == [False, True, True]


def test_a_cut_diff_says_how_much_is_left_out():
    diff = read_diff("--- /dev/null\n+++ b/f\n@@ -0,0 +1,9 @@\n" + "+x\n" * 9, most=5)
    assert (diff.files[0].count("added"), diff.left_out) == (2, 7)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("10%\r55%\r100%\r\ndone", "100%\ndone"),
        ("\x1b[1;31m<b>\x1b[0m ok", '<span class="bold red">&lt;b&gt;</span> ok'),
        ("\x1b]8;;https://elsewhere.invalid\x1b\\link\x1b]8;;\x1b\\", "link"),
    ],
)
def test_output_is_shown_as_a_terminal_would_and_stays_text(printed, shown):
    assert as_shown(printed) == shown
