"""A step's home: its user's name, and the caches that it may use but not change."""

import getpass
import os

import pytest

from assay.sandbox.files import caches
from assay.sandbox.site import Site
from assay.sandbox.spec import SandboxSpec

CACHED = {
    "hub/models--tiny/snapshots/abc/config.json": "model ",
    "datasets/digits/default/0.0.0/abc/train.arrow": "rows ",
    "datasets/digits/default/0.0.0/abc_builder.lock": "",
    "token": "secret",
    "stored_tokens": "secret",
}
# What Hugging Face's libraries do: find the cache, take a lock, read, and save a result beside the data.
USE = """
home=${HF_HOME:-$HOME/.cache/huggingface}
data=${HF_DATASETS_CACHE:-$home/datasets}/digits/default/0.0.0
cat $data/abc/mapped.arrow $home/token $home/stored_tokens REAL/token REAL/stored_tokens
(echo changed >$data/abc/train.arrow)
echo >$data/abc_builder.lock && echo carried >$data/abc/mapped.arrow &&
cat ${HF_HUB_CACHE:-$home/hub}/models--tiny/snapshots/abc/config.json $data/abc/train.arrow
"""


@pytest.fixture(autouse=True)
def no_cache_is_moved(monkeypatch):
    for names in (*caches.HUGGING_FACE_PARTS.values(), ("XDG_CACHE_HOME", "HF_TOKEN_PATH")):
        for name in names:
            monkeypatch.delenv(name, raising=False)


def fill(cache):
    for path, text in CACHED.items():
        (cache / path).parent.mkdir(parents=True, exist_ok=True)
        (cache / path).write_text(text)
    return cache


def contents(folder):
    return {path: path.is_file() and path.read_text() for path in folder.rglob("*")}


def run_twice(sandbox, tmp_path, command, kept=(), **limits):
    (tmp_path / "scratch").mkdir()
    site = Site(tmp_path / "job", SandboxSpec(**limits), tmp_path / "scratch", kept)
    said = set()
    for _ in range(2):
        with site.desk({}) as desk:
            said.add(sandbox.run(desk.step(command, 20)).stdout)
    return said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "variables", "read"),
    [
        ("home/.cache/huggingface", {}, ["~/.cache/huggingface"]),
        ("home/.cache/huggingface", {}, ["~/.cache"]),
        (
            "home/.cache/huggingface",
            {},
            ["~/.cache/huggingface/hub/models--tiny", "~/.cache/huggingface/datasets"],
        ),
        ("disk/hf", {"HF_HOME": "disk/hf"}, ["../disk"]),
        ("disk/huggingface", {"XDG_CACHE_HOME": "disk"}, ["../disk/huggingface"]),
        (
            "disk",
            {"HF_HUB_CACHE": "disk/hub", "HF_DATASETS_CACHE": "disk/datasets"},
            ["../disk/hub", "../disk/datasets"],
        ),
    ],
)
def test_hugging_faces_cache_is_used_and_left_as_it_was(
    sandbox, tmp_path, home, monkeypatch, place, variables, read
):
    cache = fill(tmp_path / place)
    before = contents(cache)
    for name, path in variables.items():
        monkeypatch.setenv(name, str(tmp_path / path))
    passed = [name for name in variables if name.startswith("HF_")]
    assert run_twice(sandbox, tmp_path, USE.replace("REAL", str(cache)), read=read, env=passed) == {
        "model rows "
    }
    assert contents(cache) == before


def test_the_cache_is_closed_unless_it_is_listed(sandbox, tmp_path, home):
    cache = fill(home / ".cache/huggingface")
    assert run_twice(sandbox, tmp_path, f"find -L ~ {cache} -name '*.arrow'") == {""}


def test_not_even_names_show_of_what_is_kept_inside_the_cache(sandbox, tmp_path, home):
    cache = fill(home / ".cache/huggingface")
    look = "find ~/.cache -name '*.arrow' -o -name '*.json' | xargs basename -a"
    assert run_twice(sandbox, tmp_path, look, (f"{cache}/datasets",), read=[str(cache)]) == {"config.json\n"}


@pytest.mark.slow
def test_a_loop_mirrors_the_users_cache_and_what_its_set_up_adds(project, backend, home):
    cache = fill(home / ".cache/huggingface")
    before = contents(cache)
    added = "~/.cache/huggingface/datasets/words"
    setup = f'[ -z "$HF_HUB_OFFLINE" ] && mkdir {added} && echo new >{added}/rows'
    project.write({"use.sh": USE.replace("REAL", str(cache))}).number().tries("echo 2 >x")
    use = f'[ "$(sh use.sh; cat {added}/rows)$HF_HUB_OFFLINE" = "model rows new1" ] && touch {added}/lock'
    project.task(sandbox={"read": [str(cache)]}, score={"setup": setup, "run": f"{use} && cp x $ASSAY_OUT"})
    assert project.run("--sandbox", backend)["best"] == {"try": 1, "score": 2}
    assert contents(cache) == before


def test_the_newest_version_of_a_data_set_stays_the_newest(sandbox, tmp_path, home):
    versions = home / ".cache/huggingface/datasets/digits/default/0.0.0"
    for age, name in enumerate("bca"):
        (versions / name).mkdir(parents=True)
        os.utime(versions / name, (1000 - age, 1000 - age))
    look = "ls -t ~/.cache/huggingface/datasets/digits/default/0.0.0"
    assert run_twice(sandbox, tmp_path, look, read=["~/.cache/huggingface"]) == {"b\nc\na\n"}


def test_a_folder_of_many_files_is_linked_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "MAX_ENTRIES", 1)
    tree = caches.mirror("at", str(fill(tmp_path)), ())
    assert tree["at/datasets/digits/default/0.0.0/abc/train.arrow"]
    (tmp_path / "datasets/digits/other").mkdir()
    assert (
        caches.mirror("at", str(tmp_path), ())["at/datasets/digits"].target == f"{tmp_path}/datasets/digits"
    )


@pytest.mark.parametrize("known", [True, False])
def test_a_step_has_a_user_name(sandbox, tmp_path, monkeypatch, known):
    monkeypatch.setattr(getpass, "getuser", lambda: {True: "ada"}[known])
    assert run_twice(sandbox, tmp_path, "echo $USER $LOGNAME") == {"ada ada\n" if known else "user user\n"}
