import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import BadInput
from assay.text.tables import MAX_BYTES, parse_table, read_table

quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)


def table(text, required=("item", "score"), prose=None):
    return parse_table(Path("t.csv"), text, required, prose)


@pytest.mark.parametrize(
    "text",
    [
        "item\tscore\na\t0.5\nb\t1234.25\n",
        "\ufeffitem,score\r\na,0.5\r\n\r\n,\r\nb,1234.25",
        "item,score\ra,0.5\rb,1234.25\r",
        "Results, March;\n\n Item ; SCORE ;;\na;0,5;;\nb;1.234,25;;\n",
        'sep=|\nitem|score\n"a"|50%\nb|1 234.25\n',
        'item, score\na, "0,5"\nitem, score\nb, "1234,25"\n',
        ',item,score\n0,a,5E-01\n1,b,"1,234.25"\n',
    ],
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode())
    read = read_table(tmp_path / "t", ["item", "score"])
    assert [record.cells["item"] for record in read.records] == ["a", "b"]
    assert read.numbers("score") == [0.5, 1234.25]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("item;score\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("item\tscore\na\t1,234\nb\t0.5\n", [1234, 0.5]),
        ("item,score\na,1.234\n", [1.234]),
        ("item;score;memory\na;1.234;44.5\n", [1.234]),
        ("item;score\na;1.234.567\nb;1.234\n", [1234567, 1234]),
        ("item,score\na,-\nb,N/A\nc\nd,\u22122\n", [None, None, None, -2]),
    ],
)
def test_neighbours_settle_the_decimal_mark(text, numbers):
    assert table(text).numbers("score") == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\nitem\tscore\na\t1,234\n", r"line 3: `score` is '1,234', which may hold a decimal mark"),
        ("item;score\na;1.234\n", r"line 2: .* thousands separator"),
        ("item,score\na,about 3\n", r"line 2: `score` is 'about 3', which is not a number"),
        ("item,score\na,1.2.3\n", "not a number"),
        ("item,score\na,1 2\n", "not a number"),
        ("item,score\na,1e999\n", "not a number"),
        ("item,score\na,0,5\n", "line 2: 3 cells under 2 columns"),
        ('item,score\na,1\n"b,2\nc,3\n', "line 3: a quote is never closed"),
        ('item,score,note\na,1,"x\nb,2,y\nc,3,z"\n', "line 2: a quoted cell holds a whole row"),
        ("item,score,Score\n", "two columns are named `score`"),
        ("item,points\na,1\n", "no header with `item`, `score`"),
    ],
)
def test_doubt_is_refused_with_its_place(text, message):
    with pytest.raises(BadInput, match=message):
        table(text).numbers("score")


def test_a_second_header_with_other_columns_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\na,b\n3,4\nb,a\n5,6\n")
    with pytest.raises(BadInput, match="line 5: a second header"):
        read_table(tmp_path / "t.csv", ["a", "b"])


def test_a_stray_quote_between_tabs_swallows_no_row():
    read = table('item\tscore\tnote\na\t1\t"fast path\nb\t2\t"x" to "y"\nc\t3\t5"\nd\t4\t"two\nlines"\n')
    assert [record.cells["note"] for record in read.records] == [
        '"fast path',
        '"x" to "y"',
        '5"',
        "two\nlines",
    ]


def test_prose_may_hold_the_separator():
    assert (
        table("item,score,note\na,1,wider,deeper\n", prose="note").records[0].cells["note"] == "wider,deeper"
    )


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(BadInput, match="larger than the limit"):
        read_table(tmp_path / "t", ["item"])


@quick
@given(
    st.lists(st.tuples(st.text('ab é",;').map(str.strip), st.floats(-1e9, 1e9)), max_size=5),
    st.sampled_from("\t,;"),
    st.sampled_from(".,"),
)
def test_what_csv_writes_is_read_back(rows, delimiter, mark):
    out = io.StringIO()
    cells = [(item, f"{value:.6f}".replace(".", mark)) for item, value in rows]
    csv.writer(out, delimiter=delimiter).writerows([("Item", "Score"), *cells])
    read = table(out.getvalue())
    assert [record.cells["item"] for record in read.records] == [item for item, _ in rows]
    assert read.numbers("score") == [float(f"{value:.6f}") for _, value in rows]


@quick
@given(st.sampled_from("\t,;"), st.text('\t,;"\n 019.e-%\0²'))
def test_any_text_gives_a_table_or_bad_input(delimiter, body):
    try:
        read = table(f"item{delimiter}score\n{body}")
        assert len(read.numbers("score")) == len(read.records)
    except BadInput as error:
        assert str(error).startswith("t.csv, line ")
