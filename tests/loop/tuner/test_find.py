import ast
import json
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import BadInput
from assay.loop.tuner import find_settings
from assay.loop.tuner.setting import rewrite

quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def found(text, file="a.py"):
    return {setting.name: setting.value for setting in find_settings({file: text})}


def bounds(text, file="a.py"):
    return {setting.name: setting.bounds for setting in find_settings({file: text})}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LR = 1e-3\nSHIFT: float = -2.5\nA, B = 1, 2", {"LR": 0.001, "SHIFT": -2.5, "A": 1, "B": 2}),
        ("BATCH = 2**19\nBLOCK = 1 << 4", {"BATCH": 524288, "BLOCK": 16}),
        ("BETAS = (0.8, 0.95)", {"BETAS[0]": 0.8, "BETAS[1]": 0.95}),
        ("cfg = {'opt': {'lr': 0.1}, 'name': 'x'}\ncfg['k'] = 3", {"cfg.opt.lr": 0.1, "k": 3}),
        ("class C:\n  depth: int = 4\n  drop: float = field(default=0.0)", {"depth": 4, "drop": 0.0}),
        ("m = MLP(hidden=(64,), alpha=1e-4, verbose=1).fit(x)", {"hidden[0]": 64, "alpha": 0.0001}),
        ("p.add_argument('-l', '--learn-rate', type=float, default=0.1, nargs=1)", {"learn_rate": 0.1}),
        ("LR = float(os.environ.get('LR', 0.1))\nnn.Dropout(0.2)", {"LR": 0.1, "Dropout": 0.2}),
        ("def f(x, lr=0.1, *, k=3): pass\nf(1, 0.5)", {"k": 3}),
        ("class M:\n  def __init__(self, k=3): self.width = 32\nM(k=K)", {"width": 32}),
        ("lr = 0.1\nfor _ in range(9):\n  lr *= DECAY", {"lr": 0.1}),
        ("X = 1.5\nprint(X + Random(seed + int(X * 9)).random())", {"X": 1.5}),
        ("f(eps=0.1)\ng(eps=0.2)", {"eps": 0.1, "eps#2": 0.2}),
        (
            "WARMUP_STEPS = 0\nTOTAL_BATCH = 12\nLOG_STD = 0.5",
            {"WARMUP_STEPS": 0, "TOTAL_BATCH": 12, "LOG_STD": 0.5},
        ),
    ],
)
def test_python_settings(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "total = 0\nstep = 0\nLOG_EVERY = 10\nVERSION = (1, 2)\n__version__ = 1.2\nFAST = True\nN_JOBS = -1",
        "hits = 1\nbest = 1e9\nfor x in xs:\n  hits += 1\n  best = min(best, x)",
        "COLUMN = 3\ny = x[COLUMN] + x[0] * 2\nx.sum(axis=1)\nsoftmax(x, dim=1)\nprint(round(y, ndigits=3))",
        "plt.plot(x, alpha=0.5)\nTABLE = [" + "0.5, " * 20 + "]\ntext = 'LR = 0.1'  # K = 3",
        "SEED = 1\nseeds = [1, 2]\ndataSeed = 3\nsplit(random_state=0, test_size=0.2)\ncfg = {'seed': {'data': 1}}",
        "torch.manual_seed(42)\nr = np.random.default_rng(seed=1)",
        "k = jax.random.PRNGKey(0)\nrandom.Random(x=4)",
        "S = 42\nT = S + 1\nnp.random.seed(T)\nU = 5\nsplit(random_state=U)\nV = 6\njax.random.key(V)",
        "p.add_argument('--random-state', default=1)\ndef f(seed=3): pass",
        "OFFSET = 2\nRandom(seed + OFFSET)\nn = int(os.getenv('ASSAY_SEED', 5))",
        "class Seeds:\n  data = 1\nseeds.model = 2\ncfg['seed']['init'] = 3",
    ],
)
def test_what_is_no_setting(text):
    assert found(text) == {}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "a.json",
            '{"v": "1.5 // \\" 2", "version": 2, "opt": {"lr": 1e-3,\n"k": [4, true]}, "seed": {"a": 1}}',
        ),
        (
            "a.toml",
            'd = 1979-05-27 07:32:00\nv = """\nx = 1\n"""\nseed.a = 1\n[opt]\n"lr" = 1e-3\nk = [\n4, # 5\n]',
        ),
        ("a.toml", "opt = { lr = 0.001, k = [4, 0x10], random_state = 3 }\n[[seeds]]\na = 1"),
        (
            "a.YML",
            "v: '1.5'\ns: &s 7\nseed: *s\nat: 12:30\nopt:\n  lr: &r 1e-3\n  k:\n  - 4\n  - 010\nagain: *r",
        ),
    ],
)
def test_data_files(file, text):
    assert found(text, file) == {"opt.lr": 0.001, "opt.k[0]": 4}


def test_other_files_are_passed_over():
    assert found("x = 1", "notes.md") == {}


@pytest.mark.parametrize(
    "comment",
    [
        "# assay: 0.001..0.1",
        "#Assay : 1e-3 ... .1",
        "# the rate  # assay: [0.001, 0.1]  # noqa",
        "# ASSAY: from 0.1 to 0.001",
        "# assay: 0.001-0.1 (diverges above; see notes)",
        "# assay: lr=0.001..0.1",
        "# assay: range 0.001 \u2013 0.1",
    ],
)
@pytest.mark.parametrize(("file", "sign"), [("a.py", " ="), ("a.toml", " ="), ("a.yaml", ":")])
def test_a_comment_bounds_its_line_or_the_next(comment, file, sign):
    for text in (f"lr{sign} 0.01 {comment}\nk{sign} 3\n", f"{comment}\n\nlr{sign} 0.01\nk{sign} 3\n"):
        assert bounds(text, file) == {"lr": (0.001, 0.1), "k": None}


def test_the_reach_of_a_comment():
    assert bounds("f(k=64, a=0.1)  # assay: 16..2**8") == {"k": (16, 256), "a": None}
    assert bounds("f(k=64, a=0.1)  # assay: k frozen; a 0..1") == {"a": (0, 1)}
    assert bounds("c = dict(  # assay: freeze\n a=1,\n b=2,  # assay: 1..5\n)\nk = 3") == {
        "b": (1, 5),
        "k": None,
    }
    assert bounds("y = x * 0.85 + 7  # assay: 0.5..1") == {"y": (0.5, 1)}
    assert bounds("[opt] # assay: off\na = 1\n[net]\nb = 2", "a.toml") == {"net.b": None}
    assert bounds("opt: # assay: fixed\n  a: 1\nb: 2\nc: '# assay: what'", "a.yaml") == {"b": None}
    assert bounds("k = 3; s = '# assay: what'  # assay: 1..4") == {"k": (1, 4)}


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("a.py", "\nLR = 0.1  # assay: small", r"a.py, line 2: cannot read `assay: small`; write"),
        ("a.yaml", "lr: 0.1  # assay: 0.1..", "a.yaml, line 1: cannot read"),
        ("a.py", "DROP = 0  # assay: 0..0.5", r"whole number.*write it as 0\.0"),
        ("a.py", "SEED = 1  # assay: 1..9", "or it is a seed"),
        ("a.py", "LR = 0.1  # assay: rate 0..1", "no setting here is named `rate`"),
        ("a.py", "x = 1\ndef (", "a.py, line 2: the tuner cannot read this Python"),
        ("a.json", '{"a": }', "not valid JSON.*line 1"),
        ("a.toml", "a = ", "not valid TOML"),
        ("a.yaml", "a: [", "not valid YAML"),
        ("a.json", "[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_names_its_place(file, text, message):
    with pytest.raises(BadInput, match=message):
        found(text, file)


@pytest.mark.parametrize(
    ("file", "template"),
    [
        ("a.py", "\ufeff# é\r\n\x0cs = '😀\u2028'; λ = @  # ü\r\nt = ''"),
        ("a.py", "s = 'a'\rk = @\r"),
        ("a.json", '\ufeff{\r\n "é😀" :  @ }'),
        ("a.toml", '\ufeff# é\r\n"😀"  =  @ # ü\r\n'),
        ("a.yaml", "\ufeff# é😀\r\nk:   !!float @ # ü\r\n"),
    ],
)
def test_an_edit_keeps_every_other_byte(file, template):
    files = {file: template.replace("@", "-0.50")}
    [setting] = find_settings(files)
    assert rewrite(files, {setting: 0.25}) == {file: template.replace("@", "0.25")}


NUMBERS = st.integers(1, 10**9) | st.floats(1e-20, 1e20) | st.floats(-1e20, -1e-20)
TEXTS = st.text("é#'\"\\[]{}:=, 1\n", max_size=6)
KEYS = st.text("abé =#", min_size=1, max_size=3)
TREES = st.recursive(
    NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def as_toml(tree):
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(value)}" for key, value in tree.items()) + "}"
    if isinstance(tree, list):
        return "[" + ",\n".join(map(as_toml, tree)) + "]"
    return json.dumps(tree)


def doubled(tree):
    if isinstance(tree, dict):
        return {key: doubled(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [*map(doubled, tree)]
    return tree if isinstance(tree, str) else 2 * tree


@quick
@given(TREES)
def test_the_libraries_read_back_exactly_what_was_written(tree):
    formats = {
        "a.py": (f"X = {tree!r}", lambda text: ast.literal_eval(text[4:])),
        "a.json": (json.dumps(tree, indent=1), json.loads),
        "a.toml": (f"x = {as_toml(tree)}", lambda text: tomllib.loads(text)["x"]),
        "a.yaml": (yaml.safe_dump(tree, sort_keys=False, allow_unicode=True), yaml.safe_load),
    }
    for file, (text, load) in formats.items():
        edited = rewrite(
            {file: text}, {setting: 2 * setting.value for setting in find_settings({file: text})}
        )
        assert repr(load(edited.get(file, text))) == repr(doubled(tree))


@quick
@given(
    st.lists(st.sampled_from([*"a1=:[]{},'\"\n -.&*!_", "# assay: ", "1..2", "1e5", "a = ", "a: "])).map(
        "".join
    )
)
def test_any_text_gives_settings_or_bad_input(text):
    for file in ("a.py", "a.json", "a.toml", "a.yaml"):
        try:
            assert all(float(text[slice(*s.span)]) == s.value for s in find_settings({file: text}))
        except BadInput as error:
            assert str(error).startswith(file)


def test_only_numbers_between_evolve_markers_are_settings():
    block = "# EVOLVE-BLOCK-START\nlr = 0.2\n# EVOLVE-BLOCK-END\n"
    assert found(f"decay = 0.1\n{block}dropout = 0.3\n") == {"lr": 0.2}
    assert found('"""No EVOLVE-BLOCK-START here."""\ndecay = 0.1\n') == {"decay": 0.1}
