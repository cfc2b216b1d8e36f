"""The files of an audit: the paper, the claims, and what steps may see."""

import os
from functools import cached_property
from itertools import islice
from pathlib import Path

from assay.agents.spec import AgentSpec
from assay.audit.drafts import Draft, draft_folders, read_draft
from assay.audit.paper import Paper
from assay.audit.reading import arxiv, read_paper
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.copies import Fingerprint, fingerprint
from assay.audit.screening.claims import read_claims
from assay.audit.spec import AUDIT_FILE, load_audit
from assay.core.ledger import STATE
from assay.digests import digest, file_digest
from assay.errors import BadInput
from assay.files import File
from assay.sandbox.files import toolchain
from assay.sandbox.files.workspace import Copy, Node, Tree
from assay.sandbox.site import tree_of

SCRIPTS = (".py", ".r", ".jl", ".m", ".sh", ".awk", ".c", ".cc", ".cpp", ".rs", ".go", ".js", ".java", ".f90")
LARGEST_SCRIPT, MOST_SCRIPTS = 200_000, 2000  # of the authors', that a registration is compared with


class AuditFolder:
    def __init__(self, folder: Path) -> None:
        self.path = folder
        self.root = folder.resolve()
        self.spec = load_audit(folder)
        self.shared: dict[str, Path] = {}
        for key, names in (("data", self.spec.data), ("code", [self.spec.code])):
            for name in filter(None, names):
                path = self._existing(key, name)
                place = self._place(name)
                if self.shared.setdefault(place, path) != path:
                    raise self.fault(f"`{key}` names {name}, and steps already get a {place}; rename one")

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"{self.path / AUDIT_FILE}: {cause}")

    @cached_property
    def copies(self) -> dict[Path, Paper]:
        copies = {path: read_paper(path) for path in map(self._paper_file, self.spec.paper)}
        if len({paper.origin for paper in copies.values()}) < len(self.spec.paper):
            raise self.fault("`paper` names two copies of one kind; name a PDF, its source, or one of each")
        return copies

    @property
    def best_copy(self) -> Paper:
        return max(self.copies.values(), key=lambda copy: copy.origin == "source")

    @cached_property
    def authors_scripts(self) -> dict[str, Fingerprint]:
        place = self._place(self.spec.code or "")
        tree = tree_of(self.shared[place], place) if self.spec.code else {}
        files = ((path, Path(node.source)) for path, node in tree.items() if isinstance(node, Copy))
        scripts = (
            each
            for each in files
            if each[1].suffix.lower() in SCRIPTS and each[1].stat().st_size < LARGEST_SCRIPT
        )
        return {
            path: fingerprint([file.read_text(encoding="utf-8", errors="replace")])
            for path, file in islice(scripts, MOST_SCRIPTS)
        }

    @property
    def digests(self) -> list[str]:
        """A PDF's is of its bytes, since another PDFium may read other text from them."""
        return sorted(
            f"{paper.origin} {file_digest(str(path)) if paper.origin == 'pdf' else digest(paper.text.split())}"
            for path, paper in self.copies.items()
        )

    @property
    def equipment(self) -> str:
        """A digest of the settings that decide whether a step can work."""
        keys = {"code", "data", "setup", "timeout", "agent", "sandbox"}
        return digest(self.spec.model_dump_json(include=keys))

    @property
    def inputs(self) -> set[str]:
        """Other people's files, by their paths from here. Nothing in them is an audit or a registration."""
        return {*self.shared, *map(os.path.normpath, self.spec.paper)}

    def claims(self) -> list[str]:
        """Empty if they are to be extracted."""
        if not self.spec.claims:
            return []
        return read_claims(
            self.path / os.path.expanduser(self.spec.claims), self.spec.id, id_is_optional=True
        )

    @property
    def arxiv_id(self) -> str | None:
        named = [name for name in self.spec.paper if not (self.root / name).exists()]
        return next(filter(None, map(arxiv.identifier, [self.spec.arxiv or "", *named])), None)

    def shared_tree(self) -> Tree:
        """The authors' code and the data."""
        return {
            path: node for at, source in self.shared.items() for path, node in tree_of(source, at).items()
        }

    def paper_tree(self) -> Tree:
        tree: dict[str, Node] = {}
        for path, paper in self.copies.items():
            tree[f"paper/{paper.origin}.txt"] = File(paper.text.encode(errors="replace"))
            tree |= tree_of(path, "paper/paper.pdf" if paper.origin == "pdf" else f"paper/{path.name}")
        return tree

    def own_tree(self, agent: AgentSpec) -> Tree:
        return {
            path: node for top in self._own(agent) for path, node in tree_of(self.root / top, top).items()
        }

    def drafts(self) -> dict[str, Draft]:
        """The registrations that people left in the folder, by their paths."""
        agents = filter(None, (self.spec.agent, self.spec.cleanroom))
        skipped = self.inputs | {top for agent in agents for top in self._own(agent)}
        found = {}
        for inside in draft_folders(self.root, skipped):
            name = str(self.path / inside / REGISTRATION_FILE)
            if inside == ".":
                raise BadInput(f"{name}: put it and its scripts in a folder of their own")
            found[inside] = read_draft(self.root, inside, skipped, name)
        return found

    def _own(self, agent: AgentSpec) -> set[str]:
        """What an agent's command names in the audit's folder: a file, or the top folder that holds it."""
        paths = (os.path.normpath(word) for word in toolchain.words(agent.command or ""))
        tops = {path.split("/")[0] for path in paths if os.path.exists(self.root / path)}
        return {top for top in tops if top and not top.startswith(".")}

    def _place(self, name: str) -> str:
        inside = os.path.relpath(self.root / os.path.expanduser(name), self.root)
        return os.path.basename(inside) if inside.startswith("..") else inside

    def _existing(self, key: str, name: str) -> Path:
        path = self.root / os.path.expanduser(name)
        if not path.exists():
            raise self.fault(f"`{key}` names {name}, which does not exist")
        if self.root.is_relative_to(path.resolve()):
            raise self.fault(
                f"`{key}` names {name}, which holds the audit itself; give it a folder of its own"
            )
        return path

    def _paper_file(self, name: str) -> Path:
        if (self.root / name).exists() or not (identifier := arxiv.identifier(name)):
            return self._existing("paper", name)
        if not identifier.rpartition("v")[2].isdigit():
            raise self.fault(f"`paper` should pin the version that is audited, as in {identifier}v1")
        kept = self.root / STATE / f"arxiv-{identifier.replace('/', '-')}"
        if not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            draft = kept.with_name("download")
            draft.write_bytes(arxiv.download(identifier))
            read_paper(draft)  # so that an error page is not kept as the paper
            draft.rename(kept)
        return kept
