"""The URLs of repositories and indexes, which may hold credentials."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

# Up to the last `@` before the path, or past a password with a `/` that was not escaped.
_LOGIN = re.compile(r"([a-z]+)://([^/\s]*@|[^/\s@\[]*:(?!\d+/)[^\s@]*@)", re.I)


def without_credentials(text: str) -> str:
    """The user name of an ssh URL stays: it is no secret, and the URL needs it."""

    def clean(found: re.Match[str]) -> str:
        user = re.split("[:@]", found[2])[0]
        return f"{found[1]}://{user}@" if found[1].lower() == "ssh" else f"{found[1]}://"

    return _LOGIN.sub(clean, text)


def split_ref(address: str) -> tuple[str, str]:
    """`URL@REF` as the two. An `@` before the path is the user's, and `@{` is part of a ref."""
    login = _LOGIN.search(address) or re.match(r"[\w.-]+@[\w.-]+:", address)
    start = login.end() if login else 0
    ats = [start + found.start() for found in re.finditer(r"@(?!\{)", address[start:])]
    splits = [(address[:at], address[at + 1 :]) for at in reversed(ats)]
    # On this machine we can look, so the path and the ref may each hold an `@`.
    for url, ref in [(address, "HEAD"), *splits]:
        if (folder := local_folder(url)) and os.path.isdir(folder):
            return url, ref
    return splits[0] if splits else (address, "HEAD")


def local_folder(url: str) -> Path | None:
    """The folder that a `file:` URL or a path means."""
    if found := re.match(r"file:(?://(?:localhost)?)?(.*)", url):
        return Path(found[1] if os.path.isdir(found[1]) else unquote(found[1]))
    return None if re.match(r"[^/]+:", url) else Path(os.path.expanduser(url))
