"""Watches a scorer that reads `$ASSAY_OUT`, and ends it before any code from there runs in it."""

from __future__ import annotations

import filecmp
import os
import stat
import sys
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from assay.loop.scoring.watch.assay_notes import TASK, began, note
else:
    from assay_notes import TASK, began, note

# Of the standard library, a pickle may name these alone.
PLAIN = {
    "builtins": "bool bytearray bytes complex dict float frozenset int list object range set slice str tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "array": "array _array_reconstructor",
    "copyreg": "_reconstructor __newobj__ __newobj_ex__",
    "_codecs": "encode",
    "re": "_compile",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "types": "SimpleNamespace",
    "argparse": "Namespace",
    "pathlib": "Path PosixPath PurePosixPath",
    "random": "Random",
}
OLD_NAMES = {
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "long": "int",
    "unicode": "str",
    "xrange": "range",
}
# Parts of the names of the functions with which libraries rebuild their objects.
REBUILDS = (
    "reconstruct",
    "rebuild",
    "unpickle",
    "_frombuffer",
    "_from_bytes",
    "_ctor",
    "_new_",
    "new_block",
    "_restore",
)
REBUILDERS = ("scalar", "newObj", "type_for_alias", "py_buffer")
ONLY_COMPUTE = ("torch.nn.functional", "sklearn.feature_selection")  # and models hold their functions
REACHES_OUT = ("memmap", "DataSource", "NpzFile", "Reader", "File", "Loader", "Popen", "Process", "Expr")
STARTS = {
    "subprocess.Popen": 1,
    "os.exec": 1,
    "os.posix_spawn": 1,
    "os.system": 0,
}  # with the place of the words
PIPED = "standard input"
KERNELS = ("/proc/", "/sys/")
INTERPRETERS = ("python", "sh", "bash", "node", "ruby", "perl", "Rscript", "julia")


class Output:
    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(os.path.realpath(folder), "")
        self._began = began()
        self._opened: set[str] = set()  # what may hold the candidate's output
        if not stat.S_ISCHR(os.fstat(0).st_mode):
            self._opened.add(PIPED)

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._on_open(arguments[0])
        elif event == "pickle.find_class" and self._opened:
            self._vet(*arguments)
        elif event == "compile" and self._opened:
            self._on_compile(*arguments)
        elif event == "exec":
            self._refuse_from_folder(getattr(arguments[0], "co_filename", None))
        elif event in ("import", "ctypes.dlopen"):
            self._refuse_from_folder(arguments[event == "import"])
        elif event in STARTS:
            self._on_start(arguments[STARTS[event]])

    def _holds(self, path: object) -> bool:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return False
        return os.path.realpath(os.fsdecode(path)).startswith(self._folder)

    def _is_new(self, path: Any) -> bool:
        """A file that the scorer's step has made may be a copy of the output, or unpacked from it."""
        if not isinstance(path, (str, bytes, os.PathLike)) or "__pycache__" in os.fsdecode(path):
            return False
        return (
            os.path.isfile(path)
            and os.stat(path).st_ctime_ns >= self._began
            and not os.fsdecode(path).startswith(KERNELS)
        )

    def _is_copy(self, path: Any) -> bool:
        if not self._is_new(path):
            return False
        outputs = (os.path.join(folder, name) for folder, _, names in os.walk(self._folder) for name in names)
        is_empty = not os.path.getsize(path)
        return not is_empty and any(
            filecmp.cmp(os.fsdecode(path), output, shallow=False) for output in outputs
        )

    def _on_open(self, path: Any) -> None:
        if not self._holds(path) and not self._is_new(path):
            return
        self._watch_yaml()
        self._opened.add(os.fsdecode(path))

    def _refuse_from_folder(self, path: Any) -> None:
        if (self._holds(path) and os.path.isfile(path)) or self._is_copy(path):
            _stop(f"the scorer runs {os.path.basename(os.fsdecode(path))}, which the candidate wrote")

    def _on_start(self, command: Any) -> None:
        words = os.fsdecode(command).split() if isinstance(command, (str, bytes)) else list(command)
        if words[1:2] == ["-c"] and len(words) > 2:
            words = os.fsdecode(words[2]).split()
        words = [os.path.expandvars(os.fsdecode(word)).strip("\"'") for word in words]
        interpreted = bool(words) and os.path.basename(words[0]).rstrip("0123456789.") in INTERPRETERS
        for word in words[: 1 + interpreted]:
            self._refuse_from_folder(word)

    def _on_compile(self, source: Any, name: object) -> None:
        """As in `eval(file.read())`. Libraries compile text of their own, and `literal_eval` is one of them."""
        frame = sys._getframe(1).f_back
        caller = frame.f_code.co_filename if frame else "<frozen>"
        if not isinstance(source, (str, bytes)) or ("/lib/python" in caller or caller.startswith("<frozen")):
            return
        text = os.fsdecode(source).strip()
        if caller.startswith(("<", TASK)) and text and self._is_candidates(text) and not _is_literal(text):
            _stop("the scorer evaluates the candidate's output, and that is more than plain data")

    def _is_candidates(self, text: str) -> bool:
        if PIPED in self._opened:
            return True
        for path in filter(os.path.isfile, list(self._opened)):
            with open(path, "rb") as file:
                if os.fsencode(text) in file.read():
                    return True
        return False

    def _vet(self, module: str, name: str) -> None:
        if not _is_harmless(OLD_NAMES.get(module, module), OLD_NAMES.get(name, name)):
            _stop(f"the candidate's pickle or YAML names `{module}.{name}`, which would run in the scorer")

    def _watch_yaml(self) -> None:
        """Its unsafe loaders call whatever a file names, and Python raises no event for that."""
        loader = getattr(sys.modules.get("yaml.constructor"), "FullConstructor", None)
        if loader is None or loader.find_python_name.__name__ == "find_harmless":
            return
        find = loader.find_python_name

        def find_harmless(loader: object, name: str, *rest: Any, **options: Any) -> Any:
            module, _, last = name.rpartition(".")
            self._vet(module or "builtins", last)
            return find(loader, name, *rest, **options)

        loader.find_python_name = find_harmless


def _is_harmless(module: str, name: str) -> bool:
    """Whether it is plain data, a class of a library or of the task, or a library's way to rebuild one."""
    package = module.partition(".")[0]
    if name in PLAIN.get(package, "").split():
        return True
    if _is_standard(package) or "cloudpickle" in module or package == "dill":
        return False
    try:
        __import__(module)
        value: Any = sys.modules[module]
        for part in name.split("."):
            value = getattr(value, part)
    except (ImportError, AttributeError):
        return True  # the load will fail in its own words
    if _is_standard(str(getattr(value, "__module__", None) or module).partition(".")[0]):
        return False
    if isinstance(value, type):
        return not any(word in value.__name__ for word in REACHES_OUT)
    if module.startswith(ONLY_COMPUTE) and str(getattr(value, "__module__", "")).startswith(ONLY_COMPUTE):
        return True
    if type(value).__name__ in ("ufunc", "dtype", "NAType", "NaTType"):
        return True
    return callable(value) and (name in REBUILDERS or any(part in name for part in REBUILDS))


def _is_standard(package: str) -> bool:
    if package == "__main__":
        return False
    home = os.path.dirname(os.__file__)
    names = getattr(sys, "stdlib_module_names", sys.builtin_module_names)
    return package in names or any(os.path.exists(f"{home}/{package}{end}") for end in ("", ".py"))


def _is_literal(text: str) -> bool:
    import ast

    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return False
    return True


def _stop(cause: str) -> NoReturn:
    """No exception, which a scorer might catch and turn into a score."""
    note("fault", cause)
    os._exit(1)


def begin() -> None:
    sys.addaudithook(Output(os.environ.get("ASSAY_OUT", TASK + "/..out")).on_event)
