"""In a file that is not Unicode, no guessed letter reaches a parser."""

import pytest

from robotsdiff.core.errors import InputError
from robotsdiff.policy.crawl.registry import read_registry
from robotsdiff.sources.matrix import read_matrix, read_table
from support import read_urls


def table(path):
    return read_table(path.read_bytes(), str(path))


ORIGIN = '[[origin]]\norigin = "https://a.test"\n'


@pytest.mark.parametrize(
    ("word", "code_page"), [("админ", "cp1251"), ("café", "cp1252"), ("管理", "shift_jis")]
)
@pytest.mark.parametrize(
    ("read", "name", "text", "cell"),
    [
        (table, "m.csv", "agent,url,expected\nBot,/a,no\nBot,/%,yes\n", "line 3: `url`"),
        (table, "m.csv", "agent,url,expected\n%,/a,yes\n", "line 2: `agent`"),
        (table, "m.csv", "agent,url,robots\nBot,/a,Disallow: /%\n", "line 2: `robots`"),
        (table, "m.json", '[{"agent": "B", "url": "/%", "expected": "no"}]', "row 1: `url`"),
        (read_registry, "r.csv", "origin,agent\nhttps://%.test,Bot\n", "line 2: `origin`"),
        (read_registry, "r.csv", "origin,agent,paths\nhttps://a.test,B,/%\n", "2: `prefixes`"),
        (read_registry, "r.toml", f'agent = "B"\n{ORIGIN}seeds = ["/%"]', "origin 1: `seeds`"),
        (read_registry, "r.toml", f'agent = "B"\n{ORIGIN}exclude = "/%"', "origin 1: `exclude`"),
        (read_registry, "r.toml", f'agent = "%"\n{ORIGIN}', "origin 1: `agent`"),
        (read_urls, "u.txt", "/a\r/%\r", "line 2: the URL"),
        (read_urls, "u.csv", "url,note\n/%,x\n", "line 2: the URL"),
    ],
)
def test_a_cell_that_reaches_a_parser_is_refused(cli, read, name, text, cell, word, code_page):
    path = cli.write(name, text.replace("%", word).encode(code_page))
    with pytest.raises(InputError, match=f"{cell} .*Save the file as UTF-8"):
        read(path)


def test_prose_reads_even_where_encodings_are_mixed(cli):
    mixed = "id,agent,url,expected,why\né,Bot,/%D0%B0,no,".encode() + "Café\n".encode("cp1252")
    (row,) = read_matrix(mixed, "m.csv")
    assert (row.url, row.reason) == ("/%D0%B0", "Café")
    assert read_urls(cli.write("u.txt", "# Адреса\n/a\n# всё\n".encode("cp1251")))[0].endswith("/a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_is_not_said_to_be_undecodable(caplog, encoding):
    with pytest.raises(InputError, match="holds no row"):
        read_matrix("".encode(encoding), "m.csv")
    assert not caplog.records


def test_a_matrix_in_windows_1251_releases_nothing(run, cli):
    cli.write("robots.txt", "User-agent: *\nDisallow: /админ\n")
    cli.write("m.csv", "agent,url,expected\nBot,https://a.test/админ,allow\n".encode("cp1251"))
    ran = run("matrix", "robots.txt", "m.csv", "-p", "rfc9309", "-p", "urllib", code=2)
    assert "line 2: `url`" in ran.err
