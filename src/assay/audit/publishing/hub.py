"""Publishing to static Spaces on the Hugging Face Hub."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import sleep
from typing import TypeVar

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceInfo, get_session
from huggingface_hub.errors import HfHubHTTPError, LocalTokenNotFoundError, RepositoryNotFoundError
from huggingface_hub.utils import hf_raise_for_status, parse_ratelimit_headers  # type: ignore[attr-defined]

from assay.audit.publishing.target import MARKER_NAME, DailyLimit, check_name, check_ours, marked
from assay.errors import AssayError
from assay.text.words import duration, one_line

T = TypeVar("T")
PATIENCE = 660  # seconds of waiting in one call: two of the Hub's five-minute windows, and a little
TIMEOUT = 120  # for one answer
_ATTRIBUTES = ".gitattributes"  # the Hub's own, and left alone
_STARTER = {_ATTRIBUTES, "README.md", "index.html", "style.css"}  # what the Hub puts in a new static Space
_CREATION_LIMIT = re.compile(r"limit for \w+ creation", re.I)
_LOG_IN = "set HF_TOKEN to a token that may write there, or run `hf auth login`"


class Hub:
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self.address = f"hf:{owner.lower()}"
        self._api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None, token=True)

    def exists(self, name: str) -> bool:
        return self._patiently(name, self._find) is not None

    def create(self, name: str) -> None:
        self._patiently(name, self._create)

    def upload(self, name: str, files: Mapping[str, bytes]) -> str:
        files = marked(files)
        return self._patiently(name, lambda space: self._upload(space, files))

    def _find(self, space: str) -> SpaceInfo | None:
        try:
            return self._api.space_info(space, files_metadata=True, timeout=TIMEOUT)
        except RepositoryNotFoundError:
            return None

    def _create(self, space: str) -> None:
        """It looks first, since asking for a Space that exists may count against the day's limit."""
        found = self._find(space)
        if found:
            self._own_files(space, found)
        else:
            self._api.create_repo(space, repo_type="space", space_sdk="static", exist_ok=True)

    def _upload(self, space: str, files: Mapping[str, bytes]) -> str:
        found = self._find(space)
        if not found:
            raise AssayError(f"{self._url(space)}: is gone; publish again to create it")
        there = self._own_files(space, found)
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            CommitOperationAdd(path, content)
            for path, content in files.items()
            if there.get(path) != _blob_id(content)
        ]
        changes += [CommitOperationDelete(path, is_folder=False) for path in there if path not in files]
        if changes:
            self._api.create_commit(
                space,
                changes,
                repo_type="space",
                commit_message="Publish the logbook",
                parent_commit=found.sha,  # refused if the Space changed since it was checked
            )
        return self._url(space)

    def _own_files(self, space: str, found: SpaceInfo) -> dict[str, str | None]:
        """The git id of each file. Refuses a Space that is neither Assay's nor untouched."""
        files = {
            each.rfilename: each.blob_id for each in found.siblings or () if each.rfilename != _ATTRIBUTES
        }
        if files and MARKER_NAME not in files and not (files.keys() <= _STARTER and self._untouched(space)):
            check_ours(self._url(space), files)
        return files

    def _untouched(self, space: str) -> bool:
        commits = self._api.list_repo_commits(space, repo_type="space")
        return [commit.title for commit in commits] == ["initial commit"]

    def _url(self, space: str) -> str:
        return f"{self._api.endpoint}/spaces/{space}"

    def _patiently(self, name: str, act: Callable[[str], T]) -> T:
        """After a 429 the act starts over, from a fresh look at the Space."""
        space = f"{self._owner}/{check_name(name)}"
        waited = 0
        place = self._url(space)
        while True:
            try:
                with _bounded():
                    return act(space)
            except HfHubHTTPError as error:
                said = one_line(error.server_message or "", 300)
                status = error.response.status_code
                if status != 429:
                    fix = _LOG_IN if status in (401, 403) else "it is safe to try again"
                    raise AssayError(
                        f"{place}: the Hub answered {status} ({said or 'no reason'}); {fix}"
                    ) from None
                # The header applies to the five-minute window even when the day's limit is the cause.
                if _CREATION_LIMIT.search(error.server_message or ""):
                    raise DailyLimit(
                        f"{self.address}: the Hub allows no more new Spaces for now: {said}"
                    ) from None
                pause = _advised_pause(error.response.headers) or max(5, waited)
                waited = waited + pause
                if waited > PATIENCE:
                    raise AssayError(
                        f"{place}: the Hub is limiting requests for longer than {duration(PATIENCE)}; try again later"
                    ) from None
                sleep(pause)
            except LocalTokenNotFoundError:
                raise AssayError(f"{self.address}: no token for the Hub; {_LOG_IN}") from None
            except (httpx2.HTTPError, OSError, ValueError) as error:
                cause = one_line(str(error), 300) or type(error).__name__
                raise AssayError(f"{place}: the request failed ({cause}); it is safe to try again") from None


@contextmanager
def _bounded() -> Iterator[None]:
    """Left to itself, the client has no timeout, and on some routes sleeps as long as a 429 says."""

    def raise_at_once(response: httpx2.Response) -> None:
        if response.status_code == 429 or response.is_server_error:
            response.read()
            hf_raise_for_status(response)

    client = get_session()
    timeout = client.timeout
    client.timeout = httpx2.Timeout(TIMEOUT)
    client.event_hooks["response"].append(raise_at_once)
    try:
        yield
    finally:
        client.timeout = timeout
        client.event_hooks["response"].remove(raise_at_once)


def _advised_pause(headers: httpx2.Headers) -> int | None:
    after = headers.get("Retry-After", "")
    if after.isdecimal():
        return int(after) + 1
    window = parse_ratelimit_headers(headers)
    return window.reset_in_seconds + 1 if window else None


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
