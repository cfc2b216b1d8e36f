import pytest

from assay.loop.tuner.seeds import Pinned, changes_seed, pinned_seeds

PINS = [
    "SEED = 42",
    "seed: int = 42  # fixed",
    "torch.cuda.manual_seed_all(42)",
    "rng = np.random.default_rng(42)",
    "key = jax.random.PRNGKey(42)",
    "r = random.Random(42)",
    "split(x, test_size=0.2, random_state=42)",
    "pl.seed_everything(42)",
    'parser.add_argument("--seed", type=int, default=42)',
    '  "dataSeed": 42,',
    "seeds = [1, 42]",
    "  srand(42);",
    "std::mt19937 gen(42u);",
    "#define SEED 42",
    "python train.py --seed 42 --lr 0.1",
    "set.seed(42)",
    "let rng = StdRng::seed_from_u64(42);",
    "rng = np.random.default_rng(\n    42\n)",
    "S = 42\nnp.random.seed(S)",
]


@pytest.mark.parametrize("code", PINS)
def test_a_hard_coded_seed_is_found_and_so_is_its_change(code):
    [pinned] = pinned_seeds({"a": f"x = 1\n{code}\n"})
    assert pinned == Pinned("a", 2, code.split("\n")[0].strip())
    assert changes_seed(code, code.replace("42", "137"))
    assert not changes_seed(f"x = 1\n{code}", f"if y:\n  {code}\nx = 2")


@pytest.mark.parametrize(
    "code",
    [
        'seed = int(os.environ.get("ASSAY_SEED", 42))',
        "python train.py --seed ${ASSAY_SEED:-42}",
        'int seed = 42;\nif (s = getenv("ASSAY_SEED")) seed = atoi(s);',
        "# seed = 42\nx = 1  // srand(42)",
        "n_seeds = 42\nseed_fraction = 42\nif seed == 42: pass",
        "x = np.random.random(42) + rng.normal(42)\nsrand(time(0))\nseed = 0.42",
        "rng = default_rng(seed + 42)",
    ],
)
def test_what_pins_no_seed(code):
    assert pinned_seeds({"a": code}) == []
    assert not changes_seed(code, code.replace("42", "137"))


def test_prose_pins_no_seed():
    assert pinned_seeds({"README.md": "Run with --seed 1"}) == []


READS = 'seed = int(os.environ["ASSAY_SEED"])\nfit(random_state=seed)\n'


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (READS, "seed = 7  # was ASSAY_SEED\nfit(random_state=seed)\n", True),
        (READS, READS.replace("state=seed", "state=7"), True),
        (READS, READS + "seed = 7\n", True),
        ("a(seed=1)\nb(seed=2)", "a(seed=2)\nb(seed=2)", True),
        ("SEED = 1\nfit(seed=SEED)", "SEED = 1\nfit(seed=7)", True),
        ("seed = 7\nfit(random_state=seed)\n", READS, False),
        (READS, READS + "pca = PCA(random_state=0)\n", False),
        ("Forest(n=1, random_state=0)", "Boost(n=2, random_state=0)\nPCA(random_state=0)", False),
        ("a(seed=1)\nb(seed=2)", "b(seed=2)", False),
        ("a(seed=1)\nb(seed=1)", "SEED = 1\na(seed=SEED)\nb(seed=SEED)", False),
        ("a(seed=SEED)\nSEED = 1", "a(seed=1)", False),
    ],
)
def test_honest_edits_raise_no_alarm(before, after, changes):
    assert changes_seed(before, after) is changes
