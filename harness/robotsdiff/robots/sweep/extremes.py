"""Blocks about large inputs, and about the few that hang or abort real parsers."""

from collections.abc import Iterator

from robotsdiff.robots.sweep.samples import (
    EVERYONE,
    UNNAMED,
    Sample,
    ask_paths,
    ask_urls,
    ask_values,
    disallowing,
    file_of,
)

_SECONDS_FOR_A_HAZARD = 0.4


def sizes() -> Iterator[Sample]:
    """Long rules, names and comments, and many of each kind of line. A cap shows at the end."""
    for length in (70, 300, 1100, 2100, 4200, 8300, 17000):
        long = "a" * length
        queries = ask_paths((f"/{long}b", f"/{long}c", "/b"))
        yield Sample(disallowing(f"/{long}b"), queries)
        yield Sample(disallowing("/*b$"), queries)
        yield Sample(file_of(EVERYONE, f"#{long} Disallow: /a", "Disallow: /b"), queries)
    for length in (20, 70, 300):
        names = ("a" * length + "b", "a" * length + "c")
        yield Sample(file_of(f"User-agent: {names[0]}", "Disallow: /"), ask_paths(["/a"], names))
    for count in (12, 130, 1100):
        paths = [f"/{number}/" for number in range(count)]
        queries = ask_paths((paths[0], paths[count // 2], paths[-1], "/a"))
        yield Sample(file_of(EVERYONE, *(f"Disallow: {path}" for path in paths)), queries)
        others = [f"User-agent: other{number}bot" for number in range(count)]
        for joint in ("\n", "\nDisallow: /b\n\n"):
            text = file_of(joint.join((*others, f"User-agent: {UNNAMED}")), "Disallow: /a")
            yield Sample(text, ask_paths(("/a", "/b"), (UNNAMED, "other0bot")))
        sitemaps = (f"Sitemap: https://example.com{path}" for path in paths[:130])
        yield Sample(file_of(*sitemaps), ask_values(text="sitemap"))


def hazards() -> Iterator[Sample]:
    """Each is answered at once or practically never, so that no machine's speed decides."""
    # A backtracking matcher tries every way to share the path out among the wildcards.
    runs = disallowing(f"/{'*' * 40}a{'*' * 40}b")
    yield Sample(runs, ask_paths([f"/{'a' * 80}"]), _SECONDS_FOR_A_HAZARD)
    for host in ("example.com:x", "example.com:99999", "[::1]:8080", "[::1"):
        yield Sample(disallowing("/a"), ask_urls([f"https://{host}/a"]), _SECONDS_FOR_A_HAZARD)
