"""Where a hosted runner can install autoimprove from. A bare name would get whatever a registry has under it."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from autoimprove.errors import AutoimproveError, UsageError
from autoimprove.system.git import Repository


def checked_source(source: str) -> str:
    """A source that the user named: an address, or a path within their repository."""
    if not re.fullmatch(r"((git\+)?(https|ssh)://|\./)[^\s$]+", source):
        raise UsageError(
            f"`{source}` is not an address that a runner can install autoimprove from.",
            "Give git+https://HOST/PATH@COMMIT, the https address of a wheel, or ./PATH in this repository.",
        )
    if re.match(r"(git\+)?https://[^/]*@", source):
        raise UsageError(
            "That address holds a login, which would be committed with the workflow.", "Leave the login out."
        )
    return source


def own_source() -> str | None:
    """The address that this very copy was installed from, if it has one. Installers record it (PEP 610)."""
    recorded = json.loads(distribution("autoimprove").read_text("direct_url.json") or "{}")
    url = recorded.get("url", "")
    if "vcs_info" in recorded and (address := _over_https(url)):
        return f"git+{address}@{recorded['vcs_info']['commit_id']}"
    if url.startswith("file://") and "archive_info" not in recorded:
        return _source_of_clone(Path(unquote(urlsplit(url).path)))
    return _over_https(url)


def _source_of_clone(folder: Path) -> str | None:
    """The clone's origin, at the latest commit that the origin is known to have."""
    try:
        repo = Repository.containing(folder)
    except AutoimproveError:
        return None
    address = _over_https(repo.maybe("remote", "get-url", "origin") or "")
    commit = repo.maybe("merge-base", "HEAD", "refs/remotes/origin/HEAD")
    is_its_own = repo.work_tree.resolve() == folder.resolve()
    return f"git+{address}@{commit}" if address and commit and is_its_own else None


def _over_https(url: str) -> str | None:
    """Without any login. A runner has no SSH key."""
    found = re.fullmatch(r"https://(?:[^/@]*@)?([^/]+)/(.+)", url)
    found = found or re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)[:/](.+)", url)
    return f"https://{found[1]}/{found[2]}" if found else None
