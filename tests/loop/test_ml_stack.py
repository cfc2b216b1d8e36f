"""Real PyTorch, Hugging Face's libraries, Go, Cargo and hyperfine, in the steps of a loop and of the other jobs."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from support import need

from assay.sandbox.site import Site, tree_of
from assay.sandbox.spec import SandboxSpec

pytestmark = pytest.mark.slow

# A model with random weights, laid out as a download leaves it, and a data set that `datasets` has prepared.
FILL_CACHE = """
import os, pathlib, datasets, transformers
model = pathlib.Path(os.environ["HF_HOME"], "hub/models--tests--tiny")
config = transformers.BertConfig(
    vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
)
transformers.BertModel(config).save_pretrained(model / "blobs")
(snapshot := model / "snapshots" / ("a" * 40)).mkdir(parents=True)
for blob in (model / "blobs").iterdir():
    (snapshot / blob.name).symlink_to(f"../../blobs/{blob.name}")
(model / "refs").mkdir()
(model / "refs/main").write_text(snapshot.name)
os.mkdir("digits")
pathlib.Path("digits/train.csv").write_text("digit\\n1\\n2\\n3\\n4\\n")
datasets.load_dataset("./digits")
"""
TRAIN = """
import datasets, huggingface_hub, numpy, torch, transformers
assert huggingface_hub.get_token() is None
assert not numpy.memmap("tokens.bin", mode="r")[::4096].any()
rows = datasets.load_dataset("digits")["train"].map(lambda row: {"ids": [row["digit"]] * 3})
model = transformers.AutoModel.from_pretrained("tests/tiny")
for batch in torch.utils.data.DataLoader(rows.with_format("torch"), batch_size=2, num_workers=2):
    model(batch["ids"]).last_hidden_state.sum().backward()
"""
DISTRIBUTED = """
import torch, torch.distributed
torch.distributed.init_process_group("gloo")
(batch,) = torch.utils.data.DataLoader(torch.ones(3), batch_size=3, num_workers=1)
torch.distributed.all_reduce(batch)
assert batch.tolist() == [2, 2, 2]
torch.distributed.destroy_process_group()
"""
COMPILED = """
import torch, torch._inductor.config
# Both only cut the time that it takes to compile.
torch._inductor.config.cpp.vec_isa_ok = False
torch._inductor.config.cpp_cache_precompile_headers = False
assert torch.compile(lambda x: (x.sin() + 1).sum(), fullgraph=True)(torch.zeros(64)) == 64
"""
TORCHRUN = "torchrun --standalone --nproc-per-node 2 distributed.py"


def run_in_a_loop(project, backend, check, **score):
    """The command is the check of the one try, so it runs once."""
    once = f"! grep -qx 2 x || {{ {check}; }}"
    project.number().tries("echo 2 >x").task(score={"check": once, "timeout": 180, **score})
    ran = project.assay("run", "--sandbox", backend, code=None)
    assert ran.code != 2, ran.err
    assert project.statuses() == ["keep"], project.printed(1, "check")


def state(folder):
    return {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    need("torch", "datasets", "transformers")
    folder = tmp_path_factory.mktemp("cache")
    env = {"HOME": str(folder), "HF_HOME": f"{folder}/hf", "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", FILL_CACHE], cwd=folder, env=env, check=True)
    (folder / "hf/token").write_text("not-a-real-token")
    return folder / "hf"


@pytest.mark.slow
@pytest.mark.thorough
def test_training_on_cached_and_mapped_data(project, backend, cache, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(cache))
    before = state(cache)
    with open(project.folder / "tokens.bin", "wb") as tokens:
        tokens.truncate(2**30)
    project.write({"train.py": TRAIN}).task(sandbox={"read": [str(cache)], "memory": "900MB"})
    run_in_a_loop(project, backend, "python train.py")
    assert state(cache) == before


@pytest.mark.thorough
def test_torchrun_in_a_loop(project, backend):
    need("torch")
    run_in_a_loop(project.write({"distributed.py": DISTRIBUTED}), backend, TORCHRUN)


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["landlock"], indirect=True)
def test_torchrun_in_the_other_jobs_steps_that_have_no_gpu(project, sandbox, tmp_path):
    need("torch")
    project.write({"distributed.py": DISTRIBUTED})
    (tmp_path / "scratch").mkdir()
    with Site(project.folder, SandboxSpec(), tmp_path / "scratch").desk(tree_of(project.folder)) as desk:
        outcome = sandbox.run(replace(desk.step(TORCHRUN, 120), devices=False))
    assert outcome.ok, outcome.output


@pytest.mark.thorough
def test_torch_compile(project, backend):
    need("torch", "g++")
    run_in_a_loop(project.write({"compiled.py": COMPILED}), backend, "python compiled.py")


def test_hyperfine(project, backend):
    need("hyperfine")
    run_in_a_loop(project, backend, "hyperfine --runs 3 --export-json out.json 'ls .' && grep mean out.json")


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The address of a server on loopback that has one Go module and one crate."""
    root = tmp_path / "registry"
    versions = root / "example.test/seven/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text("module example.test/seven\n")
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.test/seven@v1.0.0/seven.go", "package seven\nconst N = 7\n")
    crate = {
        "Cargo.toml": b'[package]\nname = "seven"\nversion = "1.0.0"\n',
        "src/lib.rs": b"pub const N: u8 = 7;",
    }
    with tarfile.open(root / "seven.crate", "w:gz") as archive:
        for name, content in crate.items():
            member = tarfile.TarInfo(f"seven-1.0.0/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    checksum = hashlib.sha256((root / "seven.crate").read_bytes()).hexdigest()
    (root / "se/ve").mkdir(parents=True)
    entry = {"name": "seven", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    (root / "se/ve/seven").write_text(json.dumps(entry))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        (root / "config.json").write_text(json.dumps({"dl": address + "/{crate}.crate"}))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield address
        server.shutdown()


@pytest.mark.thorough
@pytest.mark.parametrize("fetched_by", ["user", "setup"])
def test_go_benchmarks_with_a_module(project, backend, registry, tmp_path, monkeypatch, fetched_by):
    need("go")
    modules = tmp_path / "modules"
    modules.mkdir()
    for name, value in {"GOPROXY": registry, "GOSUMDB": "off", "GOMODCACHE": str(modules)}.items():
        monkeypatch.setenv(name, value)
    benchmark = """
        package sums
        import ("testing"; "example.test/seven")
        func BenchmarkSum(b *testing.B) { b.ReportMetric(seven.N, "sevens") }
        """
    project.write(
        {"go.mod": "module sums\ngo 1.19\nrequire example.test/seven v1.0.0\n", "sums_test.go": benchmark}
    )
    fetch = "GOFLAGS=-modcacherw go mod tidy"
    if fetched_by == "user":
        subprocess.run(fetch, shell=True, cwd=project.folder, check=True)
    before = state(modules)
    setup = f"{fetch} && go vet" if fetched_by == "setup" else None
    run_in_a_loop(project, backend, "go test -bench . -benchtime 1x | grep '7.000 sevens'", setup=setup)
    assert state(modules) == before


@pytest.mark.thorough
@pytest.mark.parametrize("fetched_by", ["user", "setup"])
def test_cargo_benchmarks_with_a_crate(project, backend, registry, tmp_path, monkeypatch, fetched_by):
    need("cargo")
    crates = tmp_path / "cargo/registry"
    crates.mkdir(parents=True)
    monkeypatch.setenv("CARGO_HOME", str(crates.parent))
    manifest = """
        package = {name = "sums", version = "0.1.0", edition = "2021"}
        dependencies = {seven = {version = "1", registry = "near"}}
        bench = [{name = "sum", harness = false}]
        """
    project.write({"Cargo.toml": manifest, "benches/sum.rs": 'fn main() { println!("got {}", seven::N) }'})
    project.write({"src/lib.rs": "", ".cargo/config.toml": f'registries.near.index = "sparse+{registry}/"'})
    if fetched_by == "user":
        subprocess.run(["cargo", "fetch"], cwd=project.folder, check=True)
    before = state(crates)
    setup = "cargo fetch" if fetched_by == "setup" else None
    run_in_a_loop(project, backend, "cargo bench | grep 'got 7'", setup=setup)
    assert state(crates) == before
