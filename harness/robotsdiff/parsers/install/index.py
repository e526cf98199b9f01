"""Release lists and source archives, from the package index."""

import json
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from urllib.parse import urlsplit

from packaging.tags import parse_tag
from packaging.version import InvalidVersion, Version

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.addresses import without_credentials
from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.npm import npm
from robotsdiff.parsers.install.user_settings import UserSettings

if TYPE_CHECKING:
    from unearth import PackageFinder
    from unearth.fetchers import Fetcher

_FIX = "Check that the package index can be reached."
_SECONDS_TO_ANSWER = 60


class Upload(NamedTuple):
    """One file of a release."""

    version: Version
    time: datetime | None
    is_wheel: bool
    is_compiled: bool
    # Whether it installs on the Python in question.
    fits: bool


@contextmanager
def _finder(**options: Any) -> Iterator["PackageFinder"]:
    """Asks the indexes that uv asks, with the same certificates, proxy and credentials."""
    from unearth import PackageFinder
    from unearth.auth import MultiDomainBasicAuth
    from unearth.fetchers import PyPIClient

    settings = UserSettings()
    if settings.is_offline and not settings.find_links():
        raise UnavailableError("uv is set to be offline", "Unset UV_OFFLINE, or name a version.")
    public = PackageFinder().sources[0]["url"]
    indexes = [] if settings.is_offline else [url or public for url in settings.indexes()]
    # A plain-HTTP index is one that the user chose, and uv asks it too.
    plain = [urlsplit(url).netloc.rpartition("@")[2] for url in indexes if url.startswith("http:")]
    # The client reads the environment itself. These come from the user's files.
    certificates = ssl.create_default_context(cafile=settings.variables.get("SSL_CERT_FILE"))
    if own := settings.variable("SSL_CLIENT_CERT"):
        certificates.load_cert_chain(own)
    with PyPIClient(
        trusted_hosts=[*settings.insecure_hosts(), *plain],
        verify=certificates if own or settings.variables.get("SSL_CERT_FILE") else True,
        proxy=settings.variables.get("HTTPS_PROXY") or settings.for_uv.get("https-proxy"),
        timeout=_SECONDS_TO_ANSWER,
    ) as session:
        session.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)
        links = settings.find_links()
        yield PackageFinder(
            cast("Fetcher", session), index_urls=indexes, find_links=links, **options
        )


def uploads(package: str, python: tuple[int, ...]) -> list[Upload]:
    """The files of a Python package's final releases that are not withdrawn."""
    from unearth import Link, TargetPython
    from unearth.collector import collect_links_from_location

    if UserSettings().is_offline:
        return []
    with _listing(package), _finder(target_python=TargetPython(python)) as finder:
        indexes = [source["url"] for source in finder.sources if source["type"] == "index"]
        pages = [Link(f"{url.rstrip('/')}/{package}/") for url in indexes]
        links = [one for page in pages for one in collect_links_from_location(finder.session, page)]
    tags = frozenset(finder.target_python.supported_tags())
    strict, lenient = finder.build_evaluator(package), finder.build_evaluator(package)
    lenient.ignore_compatibility = True
    found, told = [], set()
    for link in links:
        parts = link.filename.removesuffix(".whl").split("-")[1:]
        is_wheel = len(parts) > 3 and link.is_wheel
        is_foreign = is_wheel and tags.isdisjoint(parse_tag("-".join(parts[-3:])))
        # Thousands of wheels are for other platforms, and one for each version says enough.
        if is_foreign and parts[0] in told:
            continue
        if (file := lenient.evaluate_link(link)) and _is_final(version := file.version or ""):
            if is_foreign:
                told.add(parts[0])
            is_compiled = is_wheel and parts[-1] != "any"
            fits = not is_foreign and strict.evaluate_link(link) is not None
            found.append(Upload(Version(version), link.upload_time, is_wheel, is_compiled, fits))
    return found


@contextmanager
def _listing(package: str | None) -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:
        problem = without_credentials(str(error))
        raise UnavailableError(f"cannot list the releases of {package}: {problem}", _FIX) from None


def releases(entry: KnownParser) -> list[str]:
    """Every final release that is not withdrawn, oldest first."""
    with _listing(entry.package):
        listed = _npm_versions(entry) if entry.on_npm else _python_versions(entry)
    finals = sorted({text for text in listed if _is_final(text)}, key=Version)
    if not finals:
        raise UnavailableError(f"the index lists no release of {entry.package}", _FIX)
    return finals


def _is_final(text: str) -> bool:
    try:
        return not Version(text).is_prerelease
    except InvalidVersion:
        return False


def _python_versions(entry: KnownParser) -> list[str]:
    with _finder(ignore_compatibility=True) as finder:
        return [found.version or "" for found in finder.find_all_packages(entry.package or "")]


def _npm_versions(entry: KnownParser) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        done, output = npm(Path(folder), "view", entry.package or "", "versions", "--json")
    listed = json.loads(output) if done else []
    return [listed] if isinstance(listed, str) else list(listed)


def unpack_source(package: str, version: str, folder: Path, sha256: str | None = None) -> Path:
    """Download and unpack a source archive without running its build."""
    try:
        with _finder(ignore_compatibility=True, no_binary=[":all:"]) as finder:
            found = finder.find_best_match(f"{package}=={version}").best
            if found is not None:
                hashes = {"sha256": [sha256]} if sha256 else None
                return finder.download_and_unpack(found.link, folder, hashes=hashes)
        problem = "the index lists none"
    except Exception as error:
        problem = " ".join(without_credentials(str(error)).split())
    raise UnavailableError(f"cannot get the source of {package} {version}: {problem}", _FIX)
