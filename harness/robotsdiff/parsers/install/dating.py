"""Holds a release's dependencies at the versions of its day, without which old ones do not load.

uv's own --exclude-newer does not serve: it also holds back the build tools, and picks compiled
packages that are older than the Python in use and so do not build.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.index import Upload, uploads
from robotsdiff.parsers.install.uv import Pip, UvError

# A release and a dependency that it needs are often published together, in either order.
_GRACE = timedelta(days=1)
_PAGES_AT_ONCE = 8
_UNDATED = "has today's dependencies, because {}"


def dated_limits(
    pip: Pip,
    entry: KnownParser,
    version: str,
    python: tuple[int, ...],
    chosen: Sequence[str],
    settled: Collection[str],
) -> tuple[list[str], str]:
    """Constraints to add to those `chosen` for the `settled` packages, and a note if undated."""
    package, release = entry.distribution, [f"{entry.package}=={version}"]
    seen = {package, *settled}
    unseen = pip.resolve(release, chosen) - seen
    if not unseen:
        return [], ""
    fallback = entry.undated_limits(version, settled)
    times = [u.time for u in uploads(package, python) if u.version == Version(version) and u.time]
    if not times:
        return fallback, _UNDATED.format("the index gives no upload times")
    limits: list[str] = []
    # An older version may depend on packages that today's does not.
    while names := sorted(unseen):
        with ThreadPoolExecutor(_PAGES_AT_ONCE) as pool:
            listed = pool.map(lambda name: uploads(name, python), names)
            for name, files in zip(names, listed, strict=True):
                if newest := newest_by(min(times) + _GRACE, files, entry.oldest(name, python)):
                    limits.append(f"{name}<={newest}")
        seen |= unseen
        try:
            unseen = pip.resolve(release, [*chosen, *limits]) - seen
        except UvError:
            return fallback, _UNDATED.format("those of its day do not resolve")
    return limits, ""


def newest_by(day: datetime, files: Sequence[Upload], allowed: SpecifierSet) -> Version | None:
    """The newest version of that day, or else the first after it that installs on this Python."""
    compiled = {file.version for file in files if file.is_compiled}
    usable = {
        file.version
        for file in files
        if file.fits and (file.is_wheel or file.version not in compiled) and file.version in allowed
    }
    published = [file.version for file in files if file.time and file.time <= day]
    if not published:
        return None
    newest = max(published)
    if newest not in usable and (later := [version for version in usable if version > newest]):
        return min(later)
    return newest
