"""The user's settings for uv and pip: how to reach packages is kept, which to choose is not.

Only the settings listed here pass, so one that a later uv adds cannot change a version.
"""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from robotsdiff.core.errors import InputError, UnavailableError
from robotsdiff.core.files import parse_toml, read_text
from robotsdiff.parsers.install.user_indexes import Index, asked_indexes, has_default_index

_UV_VARIABLES = re.compile(
    r"UV_((DEFAULT_|PROXY_)?INDEX.*|EXTRA_INDEX_URL|FIND_LINKS|OFFLINE|NO_CACHE|CACHE_DIR|LINK_MODE"
    r"|KEYRING_PROVIDER|CREDENTIALS_DIR|.*_TOKEN|.*_ENDPOINT_URL|.*_MIRROR.*|.*_TIMEOUT|HTTP_.*"
    r"|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|CONCURRENT_.*|MALWARE_.*|(NO_)?MANAGED_PYTHON"
    r"|PYTHON_(DOWNLOADS.*|INSTALL_DIR|CACHE_DIR|PREFERENCE|SEARCH_PATH))"
)
_UV_KEYS = re.compile(
    r"(extra-|no-|proxy-)?index(-url|-strategy)?|find-links|offline|no-cache|cache-dir|link-mode"
    r"|keyring-provider|native-tls|system-certs|allow-insecure-host|(https?|no)-proxy"
    r"|concurrent-.*|.*-mirror|python-(downloads.*|preference)"
)
_PIP_AS_VARIABLES = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTPS_PROXY", "HTTP_PROXY"),
    "trusted-host": ("UV_INSECURE_HOST",),
}


def is_on(value: object) -> bool:
    """How uv and pip read a switch."""
    return str(value).lower() in ("1", "true", "yes", "on")


class UserSettings:
    """As they are now. uv's outrank pip's, and for each a variable outranks a file."""

    def __init__(self) -> None:
        pip = _pip_settings()
        # The keys of the one uv.toml that uv is to read.
        self.for_uv = _uv_settings()
        # Changes to the environment; None takes a variable away.
        self.variables: dict[str, str | None] = {
            name: None
            for name in os.environ
            if name.startswith(("UV_", "PIP_", "PYTHON")) and not _UV_VARIABLES.fullmatch(name)
        }
        for key, names in _PIP_AS_VARIABLES.items():
            for name in names:
                if pip.get(key) and not (os.environ.get(name) or os.environ.get(name.lower())):
                    self.variables[name] = " ".join(pip[key].splitlines()).strip()
        if asked_indexes(self.for_uv) == [Index()]:
            self.for_uv = _as_uv_keys(pip) | self.for_uv
        elif not has_default_index(self.for_uv) and pip.get("index-url"):
            self.for_uv["index-url"] = pip["index-url"]

    def variable(self, name: str) -> str:
        return self.variables.get(name, os.environ.get(name)) or ""

    @property
    def is_offline(self) -> bool:
        return is_on(self.variable("UV_OFFLINE") or self.for_uv.get("offline"))

    @property
    def index_strategy(self) -> str:
        return self.variable("UV_INDEX_STRATEGY") or self.for_uv.get(
            "index-strategy", "first-index"
        )

    def indexes(self) -> list[Index]:
        """In the order that uv asks them."""
        return [] if self.is_offline else asked_indexes(self.for_uv)

    def find_links(self) -> list[str]:
        typed = filter(None, self.variable("UV_FIND_LINKS").split(","))
        return [*typed, *self.for_uv.get("find-links", [])]

    def insecure_hosts(self) -> list[str]:
        hosts = self.variable("UV_INSECURE_HOST").split()
        hosts += self.for_uv.get("allow-insecure-host", [])
        return [host.rpartition("://")[2].rstrip("/") for host in hosts]


def _located(place: str, folder: Path) -> str:
    return place if "://" in place else str(folder.absolute() / os.path.expanduser(place))


def _config_folders() -> tuple[list[Path], Path]:
    """The system's, and the user's."""
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [*map(Path, system), Path("/etc")], Path(user)


def _uv_settings() -> dict[str, Any]:
    system, user = _config_folders()
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(chosen)]
    elif is_on(os.environ.get("UV_NO_CONFIG")):
        files = []
    else:
        files = [f for folder in system if os.path.isfile(f := folder / "uv/uv.toml")][:1]
        files += filter(os.path.isfile, [user / "uv/uv.toml"])
    kept: dict[str, Any] = {}
    for file in files:
        for key, value in _kept_from(file).items():
            kept[key] = value + kept.get(key, []) if isinstance(value, list) else value
    return kept


def _kept_from(file: Path) -> dict[str, Any]:
    try:
        table = parse_toml(read_text(file), str(file))
        kept = {k: v for k, v in (table | table.get("pip", {})).items() if _UV_KEYS.fullmatch(k)}
        # uv reads a copy, in another folder.
        for key in kept.keys() & {"index-url", "cache-dir"}:
            kept[key] = _located(kept[key], file.parent)
        for key in kept.keys() & {"extra-index-url", "find-links"}:
            kept[key] = [_located(place, file.parent) for place in kept[key]]
        for index in kept.get("index", []):
            index["url"] = _located(index["url"], file.parent)
            index.pop("exclude-newer", None)
    except InputError as error:
        raise UnavailableError(f"uv's settings cannot be read: {error}", "") from None
    except (TypeError, KeyError):
        raise UnavailableError(f"{file} is not as uv expects", "`uv pip list` says why.") from None
    return kept


def _as_uv_keys(pip: dict[str, str]) -> dict[str, Any]:
    if is_on(pip.get("no-index")):
        folders = [_located(link, Path.cwd()) for link in pip.get("find-links", "").split()]
        return {"no-index": True, "find-links": folders}
    keys: dict[str, Any] = {"index-url": pip["index-url"]} if "index-url" in pip else {}
    if extra := pip.get("extra-index-url"):
        # pip takes the best of all its indexes, where uv stops at the first that has the name.
        keys |= {"extra-index-url": extra.split(), "index-strategy": "unsafe-best-match"}
    return keys


def _pip_settings() -> dict[str, str]:
    system, user = _config_folders()
    chosen = os.environ.get("PIP_CONFIG_FILE")
    files = [*(folder / "pip/pip.conf" for folder in system), Path("/etc/pip.conf")]
    if chosen and os.path.exists(chosen):
        files = [] if chosen == os.devnull else [*files, Path(chosen)]
    else:
        homes = (Path(os.path.expanduser("~/.pip")), platformdirs.user_config_path("pip"))
        files += [folder / "pip.conf" for folder in (*homes, user / "pip")]
    parser = configparser.RawConfigParser(strict=False)
    for file in files:
        # It is pip's to complain of, and uv may not need it.
        with suppress(configparser.Error, UnicodeError):
            parser.read(file, "utf-8-sig")
    sections = [parser[name] for name in ("global", "install") if name in parser]
    written = [pair for section in sections for pair in section.items()]
    typed = [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in written + typed if value}
