import pytest

from assay.agents.edits import apply, outside_markers
from assay.agents.reply import BadEdit, parse

FILES = {"a.py": "x = 1\nxx = 1\ny = 2  \n", "lib/b.py": "y = 2\r\nz = 3\r\n"}
MARKED = "import os\n# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\nprint(x)\n"


def block(search, replacement):
    return f"<<<<<<< SEARCH\n{search}=======\n{replacement}>>>>>>> REPLACE\n"


def edit(folder, reply, files=FILES):
    """The files that the reply changed."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    apply(parse(reply, list(files)).edits, folder, list(files), lambda name: name.endswith(".py"))
    now = {str(path.relative_to(folder)): path.read_bytes().decode() for path in folder.rglob("*.py")}
    return {name: text for name, text in now.items() if text != files.get(name)}


@pytest.mark.parametrize(
    ("reply", "changed"),
    [
        ("a.py\n" + block("x = 1\n", "x = 5\n"), {"a.py": "x = 5\nxx = 1\ny = 2  \n"}),
        ("**a.py**\n```python\n" + block("xx = 1\ny = 2\n", "") + "```", {"a.py": "x = 1\n"}),
        ("```\n./lib/b.py\n" + block("y = 2\n", "u\nv\n") + "```", {"lib/b.py": "u\r\nv\r\nz = 3\r\n"}),
        (block("z =\n", "w =\n") + block("y = 2\n", "") + "Like:\n```\nw\n```", {"lib/b.py": "w = 3\r\n"}),
        ("File: `a.py`\n````\n```\n````\n\n```py lib/new.py\nn\n```", {"a.py": "```\n", "lib/new.py": "n\n"}),
        ("new/c.py\n" + block("", "c\n"), {"new/c.py": "c\n"}),
    ],
)
def test_edits_apply(tmp_path, reply, changed):
    assert edit(tmp_path, reply) == changed


def test_a_bare_fence_is_the_only_file_and_the_first_line_is_the_summary(tmp_path):
    reply = "## Use a table\n```\nrun it\n```\nas in\n```python\nx = table()\n```"
    assert edit(tmp_path, reply, {"a.py": "x = 1\n"}) == {"a.py": "x = table()\n"}
    assert parse(reply, []).summary == "Use a table"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("I would rather not.", "holds no"),
        ("a.py\n```\nx = ", "not closed"),
        ("a.py\n<<<<<<< SEARCH\nx = 1\n=======\nx", "no >>>>>>> REPLACE"),
        ("```\nx = 2\n```", "which file"),
        (block("y = 2\n", ""), "which file"),
        (block("q\n", ""), "no file holds"),
        ("a.py\n" + block("= 1\n", ""), "occur 2 times"),
        ("a.py\n" + block("x = 1\n", "") + "lib/b.py\n" + block("q\n", ""), "are not there"),
        ("score.sh\n```\n```", "may be edited"),
        ("../out.py\n```\n```", "may be edited"),
        ("{outside}/out.py\n```\n```", "may be edited"),
        (".git/hook.py\n```\n```", "may be edited"),
        ("link/out.py\n```\n```", "through a link"),
        ("a.py/c.py\n```\n```", "under a file"),
    ],
)
def test_a_bad_reply_changes_nothing(tmp_path, reply, fault):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    with pytest.raises(BadEdit, match=fault):
        edit(folder, reply.format(outside=tmp_path))
    assert {name: (folder / name).read_bytes().decode() for name in FILES} == FILES
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("x = 1\n", "x = 2\ny = 3\n", None),
        ("\n", " \r\n\r\n", None),
        ("import os", "import sys", "line 1 changed"),
        ("print(x)\n", "", "end of the file"),
        ("print(x)\n", "print(x)\nexit()\n", "end of the file"),
        ("# EVOLVE-BLOCK-END\n", "", "marker"),
        ("x = 1\n", "# EVOLVE-BLOCK-END\n# EVOLVE-BLOCK-START\n", "marker"),
        ("# EVOLVE-BLOCK-END\nprint(x)\n", "print(x)\n# EVOLVE-BLOCK-END\n", "end of the file"),
    ],
)
def test_markers_confine_an_edit(old, new, fault):
    reason = outside_markers(MARKED, MARKED.replace(old, new))
    assert fault in reason if fault else reason is None


def test_a_file_that_only_mentions_markers_is_free():
    assert outside_markers("# No EVOLVE-BLOCK-START here\n", "x\n") is None


def test_a_model_is_held_to_the_markers(tmp_path):
    with pytest.raises(BadEdit, match=r"a\.py: line 1 changed outside"):
        edit(tmp_path, block("import os\n", "import sys\n"), {"a.py": MARKED})
