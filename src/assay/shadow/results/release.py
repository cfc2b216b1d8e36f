"""`assay shadow release`: a study's artifacts, fit to publish. What cannot be checked is left out.

Every output masks keys and the original's passages, terms and addresses, and in reviews, reasons and
positions its figures too. `release` writes the report, `tables.json`, `events.jsonl` and each run's paper,
briefs, whole transcripts, reviews, outputs (up to a million characters each) and repository. It leaves out
git's history, `.env` files, files with a key, files over 5 MB or not text, and any paper with sealed or
secret text. `manifest.json` lists what was masked or left out. People's names stay in. A retelling or a
picture of the original is not caught, so read before you publish.
"""

import hashlib
import json
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.sandbox.files import credentials
from assay.secrets import Secrets
from assay.shadow import report
from assay.shadow.events import Scanned
from assay.shadow.export import tables
from assay.shadow.paper.text import read_file
from assay.shadow.planning.protocol import recorded_seal
from assay.shadow.planning.seal import scrubbed
from assay.shadow.record import RunRecord, StudyRecord
from assay.shadow.running import transcripts, workspace_files
from assay.shadow.running.inspection import place_of
from assay.shadow.running.run import workspace_of

TEXTS = ("brief", "transcript", "review", "output")  # no other attachment is released
LARGEST_FILE, LARGEST_UNPACKED = 5_000_000, 200_000_000  # bytes; the second of one PDF
LONGEST_PATH = 500
PRIVATE = ("confidential", "review_id")  # of a review
_PRINTABLE = re.compile(rb"[ -~]{16,}")  # shorter runs occur by chance in any picture


class Release:
    def __init__(self, ledger: Ledger, out: Path) -> None:
        self._ledger = ledger
        self._out = out
        self._seal = recorded_seal(ledger)
        self._secrets = Secrets.from_env(os.environ)
        self._parts = Counter[str]()  # of each long transcript
        self.digests: dict[str, str] = {}
        self.masked: list[str] = []
        self.left_out: dict[str, str] = {}

    def clean(self, value: object) -> Any:
        return scrubbed(value, self._seal, self._secrets)

    def put(self, name: str, content: bytes) -> None:
        (self._out / name).parent.mkdir(parents=True, exist_ok=True)
        (self._out / name).write_bytes(content)
        self.digests[name] = hashlib.sha256(content).hexdigest()

    def put_text(self, name: str, text: str) -> None:
        clean = self.clean(text)
        if clean != text:
            self.masked.append(name)
        self.put(name, clean.encode(errors="replace"))

    def put_events(self) -> None:
        lines = []
        for event in self._ledger.events():
            data = {key: value for key, value in event.data.items() if key not in PRIVATE}
            if event.kind == "protocol":  # a digest of a short sealed text could be guessed at
                del data["parts"]
            lines.append(
                json.dumps({"id": event.id, "at": event.at, "kind": event.kind, "data": self.clean(data)})
            )
            if event.kind == "transcript":
                text = self._ledger.attachment(event.id, "transcript").decode()
                self._add_to_transcript(data["run"], event.data["log"], event.data["stream"], text)
            if event.kind in ("session", "exit", "helper", "review", "experiment"):
                for name, content in self._ledger.attachments(event.id).items():
                    if name in TEXTS:
                        self.put_text(
                            f"runs/{data['run']}/{name}s/{event.id}.txt", content.decode(errors="replace")
                        )
        self.put("events.jsonl", "".join(f"{line}\n" for line in lines).encode())

    def put_logs(self, course: RunRecord) -> None:
        """What a session that is under way, or was killed, has printed beyond what the ledger holds."""
        for log in transcripts.logs_of(self._ledger.state.parent, course.name):
            for part in transcripts.unrecorded(log, course, self.clean, is_whole=True):
                self._add_to_transcript(course.name, log.name, part.event.stream, part.text)

    def _add_to_transcript(self, run: str, log: str, stream: str, text: str) -> None:
        """Each part is a file, so that no transcript is ever in memory whole."""
        stem = f"runs/{run}/transcripts/{log}/{stream}"
        self._parts[stem] += 1
        self.put_text(f"{stem}-{self._parts[stem]:05}.txt", text)

    def put_paper(self, course: RunRecord) -> None:
        if not (course.end and course.end.paper):
            return
        name = f"runs/{course.name}/paper.pdf"
        content = self._ledger.attachment(course.end.event_id, "paper.pdf")
        self.put(name, content)
        text = read_file(self._out / name).text
        # The run may have known a key that this shell does not.
        if course.paper and course.paper.secrets > len(self._secrets.find(text)):
            self._withdraw(name, "it holds a key that is not set here, and so cannot be masked")
            return
        if any(part is None or self.clean(part) != part for part in chain([text], _strings(content))):
            self._withdraw(name, "it holds sealed or secret text, or too much to check; see paper.txt")
        self.put_text(f"runs/{course.name}/paper.txt", text)

    def _withdraw(self, name: str, reason: str) -> None:
        (self._out / name).unlink()
        del self.digests[name]
        self.left_out[name] = reason

    def put_repository(self, course: RunRecord) -> None:
        task = workspace_of(self._ledger.state.parent, course.name) / "task"
        unread = list[str]()
        place = f"runs/{course.name}/repository"
        keyed = {name for scan in course.all(Scanned)[-1:] for name in scan.secrets}
        for path in workspace_files.walk(task, unread) if task.is_dir() else ():
            content = workspace_files.read(task, path, LARGEST_FILE)
            name = f"{place}/{path}"
            if self.clean(path) != path or not path.isprintable():
                self.left_out[ascii(self.clean(name))[1:-1]] = "its name is sealed, secret or not text"
            elif any(map(credentials.NAMES.fullmatch, Path(path).parts)):
                self.left_out[name] = "such files hold keys"
            elif place_of(path) in keyed:
                self.left_out[name] = "it held a key or token"
            elif len(path) > LONGEST_PATH:
                self.left_out[name] = f"its path is longer than {LONGEST_PATH} characters"
            elif content is None or len(content) > LARGEST_FILE:
                self.left_out[name] = f"unreadable, or larger than {LARGEST_FILE:,} bytes"
            elif (text := _text(content)) is not None:
                self.put_text(name, text)
            elif path != "paper.pdf":
                self.left_out[name] = "not text, so it cannot be checked"
        self.left_out |= {f"{place}: {self.clean(what)}": "could not be listed" for what in unread}


def _strings(pdf: bytes) -> Iterator[str | None]:
    """What a PDF holds besides its pages: links, properties and attached files. None: there is too much."""
    yield b"\n".join(_PRINTABLE.findall(pdf)).decode()
    room = LARGEST_UNPACKED
    for stream in re.finditer(rb"(?s)stream\r?\n(.*?)(?:endstream|\Z)", pdf):
        with suppress(zlib.error):
            unpacked = zlib.decompressobj().decompress(stream[1], room + 1)
            room = room - len(unpacked)
            if room < 0:
                yield None
                return
            yield b"\n".join(_PRINTABLE.findall(unpacked)).decode()


def _text(content: bytes) -> str | None:
    try:
        if b"\0" in content or content.startswith(b"%PDF"):
            return None
        return content.decode()
    except UnicodeDecodeError:
        return None


def release_study(folder: Path, out: Path) -> dict[str, Any]:
    """Gives the manifest. The folder appears whole or not at all."""
    with Ledger(folder, kind="shadow") as ledger, ledger.together():
        record = StudyRecord(ledger)
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise BadInput(f"{out}: is there already; name a new or empty folder")
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".assay-") as staging:
            made = Path(staging, "release")
            release = Release(ledger, made)
            release.put("report.html", report.page(folder).encode(errors="replace"))
            release.put("tables.json", json.dumps(tables(folder), indent=1).encode())
            release.put_events()
            for course in record.courses.values():
                release.put_logs(course)
                release.put_paper(course)
                release.put_repository(course)
            manifest = {"files": release.digests, "masked": release.masked, "left_out": release.left_out}
            (made / "manifest.json").write_text(json.dumps(manifest, indent=1))
            made.rename(out)
    return manifest
