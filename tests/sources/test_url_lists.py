"""URL lists as people have them: each line is read rightly, or refused by its number."""

import gzip
import json

import pytest

from robotsdiff.core.errors import InputError
from robotsdiff.sources.url_lists import listed_urls

A, B = "https://a.example/x?y=1,2&z=;", "/b"
SITEMAP = f"""
<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><loc> {A.replace("&", "&amp;")} </loc>
<image:image><image:loc>/i</image:loc></image:image></url>
<url><lastmod>2020-01-01</lastmod><loc><![CDATA[{B}]]></loc></url>
</urlset>"""
FORMS = {
    "plain.txt": f"{A}\n{B}",
    "notes.txt": f"Our URLs\n\n# first\n{A}  # note\n  {B}\t# other\n",
    "cells.txt": f"{A}\t2020-01-01\thigh\n7\t{B}\t\n",
    "header.txt": f'Crawl of May\nrank,URL\n1,"{A}"\n,\n2,{B}\n',
    "semicolons.csv": f'Address;Status\n"{A}";200\n{B};404\n',
    "one-column.csv": f'url\n"{A}"\n{B}\n',
    "feed.jl": "".join(json.dumps({"title": "]", "url": url}) + "\n" for url in (A, B)),
    "array.json": json.dumps([A, {"URL": B}], indent=1),
    "appended.json": json.dumps([{"url": A, "more": [{}]}]) + json.dumps([{"Link": B}]),
    "wrapped.json": json.dumps({"urls": [A, B]}),
    "sitemap.xml": SITEMAP,
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.lstrip().replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.lstrip().replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_each_form_gives_the_same_urls(cli, name, saved):
    assert list(listed_urls(cli.write(name, saved(FORMS[name])))) == [A, B]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"products\n{B}\n", "line 1: `products` is neither"),
        (f"{B}\nnot a url\n", "line 2: `not a url` is neither"),
        (f"{B}\n{A} 2020-01-01\n", "line 2: .* holds more than a URL"),
        (f"{B}\t{A}\n", "line 1: .* holds more than a URL"),
        ("/a,2020-01-01,high\n/b,2020-01-02,low\n", "no line is a header"),
        ("/a,2020-01-01\n/b,c,2020-01-02\n", "no line is a header"),
        ("/a|2020-01-01\n/b|2020-01-02\n", "no line is a header"),
        ('{"url": "/a"}\n{"title": "b"}\n', "line 2: has no `url`"),
        ('{"url": "/a"}\n\n{"url": "/b\n', "line 3: not valid JSON"),
        ('[{"url": "/a"},\n', "line 2: not valid JSON .it ends early"),
        ('["/a\\n/b"]', "line 1: .* control character"),
        ("<sitemapindex><sitemap><loc>/a.xml</loc></sitemap></sitemapindex>", "lists sitemaps"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><urlset/>', "DOCTYPE"),
        ("<urlset>\n<url><loc>/a</loc></url>", "line 2: not valid XML"),
        (gzip.compress(b"/a\n" * 1000, mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04", "workbook"),
        ("# nothing\n", "holds no URL"),
    ],
)
def test_anything_else_is_refused(cli, content, message):
    with pytest.raises(InputError, match=message):
        list(listed_urls(cli.write("urls", content)))


def test_a_long_feed_is_read_across_its_pieces(cli):
    urls = [f"/{number}" for number in range(3000)]
    feed = json.dumps([{"text": "x" * 1000, "url": url} for url in urls])
    assert list(listed_urls(cli.write("feed.json", feed))) == urls
