"""What must stay out of a loop's steps: credentials, ignored files, and private files by any route."""

import shutil

import pytest
from support import ROOT, need

from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import load_task
from assay.sandbox.files import survey

LABELS = "".join(f"{number},made-up\n" for number in range(20))
CREDENTIALS = ["prod.env", ".netrc", ".aws/credentials", "deep/.docker/config.json", "keys/id_ed25519"]


def seen(project, backend, command):
    """What the command prints as the proposer, and as the candidate."""
    project.task(score={"run": f"({command}) 2>/dev/null; cp x $ASSAY_OUT"})
    project.task(proposer={"command": f"({command}) 2>/dev/null; echo 2 >x"}, budget={"tries": 1})
    project.run("--sandbox", backend)
    words_of_all_runs = project.printed(1, "run").split()
    return project.printed(1).split(), list(dict.fromkeys(words_of_all_runs))


def warnings(project):
    folder = TaskFolder(project.folder, load_task(project.folder))
    folder.add_made(None)
    return "\n".join(folder.warnings)


def outside(tmp_path, files):
    for name, text in files.items():
        path = tmp_path / "outside" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "outside"


def test_credentials_stay_out_wherever_they_lie(project, backend, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 2)
    secret = dict.fromkeys(CREDENTIALS, "made-up\n")
    folder = outside(tmp_path, {f"{top}/{name}": "made-up\n" for top in "abc" for name in CREDENTIALS})
    (folder / "a/open").write_text("linked\n")
    project.number().write(secret | {f"large/{name}": "made-up\n" for name in CREDENTIALS})
    project.write({"large/open": "large\n", "example.env": "example\n"})
    (project.folder / "linked").symlink_to(folder / "a")
    (project.folder / "settings").symlink_to(folder / "b/.aws/credentials")
    project.task(sandbox={"read": [str(folder / "c")]})
    tops = (".", "large", "linked", folder / "c", project.folder)
    paths = " ".join(f"{top}/{name}" for top in tops for name in CREDENTIALS)
    expected = ["linked", "large", "example"]
    assert seen(project, backend, f"cat {paths} settings linked/open large/open example.env") == (
        expected,
        expected,
    )
    assert ".netrc" in warnings(project)


def test_a_file_that_is_named_in_full_is_no_credential(project, backend):
    project.number().write({"paths.env": "read\n", "rates.env": "edited\n"})
    project.task(edit=["x", "rates.env"], sandbox={"read": ["paths.env"]})
    assert seen(project, backend, "cat paths.env rates.env; echo >>rates.env")[1] == ["read", "edited"]
    assert warnings(project) == ""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["large", "vast", "linked"])
def test_ignored_files_stay_out_of_folders_that_are_not_copied(project, backend, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 2)
    if kind == "vast":
        monkeypatch.setattr(survey, "MAX_SIFTED_ENTRIES", 2)
    files = {"1": "one\n", "2": "", "3": "", "answers": "made-up\n", "old/answers": "made-up\n"}
    if kind == "linked":
        (project.folder / "data").symlink_to(outside(tmp_path, files))
    else:
        project.write({f"data/{name}": text for name, text in files.items()})
    project.number().task(ignore=["data/answers", "data/old/"])
    assert seen(project, backend, "cat data/1 data/answers data/old/answers") == (["one"], ["one"])
    assert warnings(project) == ""


def test_copies_of_kept_files_stay_out(project, backend, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENTRIES", 2)
    folder = outside(tmp_path, {"listed/old": LABELS, "single": LABELS})
    (project.folder / "link").symlink_to(folder / "single")
    project.number().write({"labels": LABELS, "backup": LABELS, "key": "made-up\n", "key.bak": "made-up\n"})
    project.write({"test": f"{LABELS}more", "large/1": f"{LABELS}more", "large/2": "two\n", "large/3": ""})
    project.task(private=["labels", "key"], holdout={"private": ["test"]})
    project.task(sandbox={"read": [str(folder / "listed")]})
    look = f"cat backup key.bak link large/1 large/2 {folder}/listed/old"
    assert seen(project, backend, look) == (["two"], ["two"])
    assert "backup (of labels)" in warnings(project)


def test_some_likeness_is_meant_or_mere_chance(project):
    project.number().write({"hidden/one": "7\n", "hidden/words": LABELS, "hidden/start": f"{LABELS}!"})
    project.write({"seven": "7\n", "shared/words": LABELS, "x": f"{LABELS}!"})
    project.task(private=["hidden"], sandbox={"read": ["shared"]}).tries("true")
    assert warnings(project) == ""


@pytest.mark.slow
@pytest.mark.parametrize("key", ["private", "holdout"])
def test_a_command_does_not_open_a_kept_file_by_naming_it(project, backend, key):
    project.number().write({"labels/deep/key": "made-up\n"})
    project.task(**{key: ["labels/"] if key == "private" else {"files": ["labels/"]}})
    assert seen(project, backend, f"cat {project.folder}/labels/deep/key; echo no") == (["no"], ["no"])


def test_an_ignore_pattern_that_matches_nothing_is_reported_and_the_task_runs(project):
    project.number().write({"solutions/best": "", "a/b.log": "", "a/__pycache__/c": ""}).tries("echo 2 >x")
    project.task(ignore=["soluitons/", "solutions/best", "solutions", "**/*.log", "**/__pycache__"])
    assert warnings(project).startswith("`ignore` names soluitons/, which matches nothing")
    assert warnings(project).count("`ignore`") == 1
    assert project.run()["best"]["try"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("key", ["private", "ignore"])
@pytest.mark.parametrize("path", ["labels\\", ".\\labels\\*.txt"])
def test_a_windows_path_is_understood(project, key, path):
    project.number().write({"labels/dev.txt": "made-up\n"}).task(**{key: [path]})
    assert seen(project, "auto", "cat labels/dev.txt; echo no") == (["no"], ["no"])


def test_a_pattern_that_cannot_be_read_is_refused(project):
    project.number().tries("true").task(private=["[z-a]"])
    assert "[z-a]" in project.refused()


@pytest.mark.slow
@pytest.mark.thorough
def test_the_digits_example_hides_the_librarys_labels(project, backend):
    need("sklearn")
    example = ROOT / "examples/digits"
    shutil.copytree(example, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".assay"))
    look = "python -c 'import sklearn.datasets as sets; sets.load_iris(); print(1); sets.load_digits()'"
    task = (example / "assay.toml").read_text().replace("tries = 60", "tries = 1")
    (project.folder / "assay.toml").write_text(f'{task}\n[proposer]\ncommand = "{look}"\n')
    project.run("--sandbox", backend, code=1)
    assert project.printed(1).startswith("1\n")
    assert "PermissionError" in project.printed(1)
