"""Short names for content, by which a change is noticed. Ledgers hold them, so these functions must never change."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
