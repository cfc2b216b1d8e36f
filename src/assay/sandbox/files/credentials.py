"""Knowing files that hold keys and passwords by their usual names, so that no step is shown one."""

import os
import re
from pathlib import Path

ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")
NAMES = re.compile(
    r"(?!(.*[._-])?(example|sample|template)([._-].*)?$)"
    r"(.*\.env|\.env[._-].*|\.envrc|\.flaskenv|\.dev\.vars|\.secrets|secrets\.(toml|ya?ml|json)"
    r"|[._]netrc|\.git-credentials|\.pypirc|\.npmrc|\.pgpass|\.my\.cnf|\.htpasswd|\.vault-token"
    r"|\.aws|\.azure|\.kube|kubeconfig|\.s3cfg|\.boto|\.databrickscfg|rclone\.conf"
    r"|\.ssh|\.gnupg|id_(rsa|dsa|ecdsa|ed25519)|\.kaggle|kaggle\.json|\.claude\.json"
    r"|(\.|.*[_-])?credentials\.(json|toml|ya?ml)|(client_secret|service[_-]account).*\.json)"
)
# Names that say nothing without that of their folder.
IN_FOLDERS = {
    "config.json": ".docker",
    "credentials": ".cargo",
    "auth.json": ".codex",
    "config.local": ".dvc",
    "gh": ".config",
    "gcloud": ".config",
    "token": "huggingface",
    "stored_tokens": "huggingface",
}


def is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{sign}") for sign in ENVIRONMENT_SIGNS)


def is_credential(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if name in IN_FOLDERS:
        return os.path.basename(folder) == IN_FOLDERS[name]
    return bool(NAMES.fullmatch(name)) and not is_environment(path)


def leads_to_credential(link: str) -> bool:
    """Whether the link's target is one, or lies in one. The folders around the link itself do not count."""
    target = Path(os.path.realpath(link))
    places = (place for place in (target, *target.parents) if not Path(link).is_relative_to(place))
    return any(is_credential(str(place)) for place in places)


def credentials_in(folder: str) -> list[str]:
    """The real paths of those in a folder that is shown whole. Installed packages are not searched."""
    found = []
    for parent, folders, files in os.walk(folder):
        if any(sign in folders or sign in files for sign in ENVIRONMENT_SIGNS):
            folders.clear()
            continue
        names = {name for name in (*folders, *files) if is_credential(f"{parent}/{name}")}
        found += [os.path.realpath(f"{parent}/{name}") for name in sorted(names)]
        folders[:] = [name for name in folders if name not in names]
    return found
