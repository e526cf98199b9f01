"""What real servers send beside a plain 200, and what must not be blamed on them."""

import signal

import pytest

from robotsdiff.core import limits
from robotsdiff.policy.http.fetch import Fetcher
from robotsdiff.policy.settings import FetchOptions
from support import wait_for
from support.encodings import BODY, CUT, GZIP, READABLE, UNDECODABLE, bombs
from support.policy import OPEN, Site, raw, reply, self_signed, trickle

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\nContent-Type: text/css\r\n\r\n"


@pytest.fixture
def fetch(site):
    def fetched(route, **options):
        site.serve(route)
        return Fetcher(FetchOptions(**options)).fetch(site.origin)

    return fetched


@pytest.mark.parametrize(("encoding", "sent"), READABLE.values(), ids=READABLE)
def test_each_encoding_is_undone(fetch, encoding, sent):
    assert fetch(reply(200, sent, content_encoding=encoding)).body == BODY


@pytest.mark.parametrize(("encoding", "sent"), CUT.values(), ids=CUT)
def test_a_cut_stream_is_no_file(fetch, encoding, sent):
    fetched = fetch(reply(200, sent, content_encoding=encoding))
    assert (fetched.body, fetched.access) == (None, "unreachable")


@pytest.mark.parametrize(
    ("encoding", "sent"), [*UNDECODABLE.values(), ("gzip", BODY)], ids=[*UNDECODABLE, "plain"]
)
def test_what_we_cannot_decode_says_nothing_of_the_site(run, site, encoding, sent):
    site.serve(reply(200, sent, content_encoding=encoding))
    data = run("transport", site.url, "--format=json", code=3).json
    assert (data["gate"], data["access"], data["inconclusive"]) == ("HOLD", "other", True)
    assert "stops crawling" not in data["google"]
    assert "robotsdiff cannot decode" in data["problems"][0]


def test_headers_that_libcurl_refuses_say_nothing_of_the_site(fetch):
    assert fetch(raw(OK + b"no colon\r\n\r\n" + BODY)).is_inconclusive


def test_no_body_passes_the_limit(fetch):
    def endless(request):
        request.wfile.write(OK + b"\r\n")
        while True:
            request.wfile.write(bytes(limits.MIB))

    routes = [reply(200, sent, content_encoding=name) for name, sent in bombs().items()]
    for route in (endless, *routes):
        fetched = fetch(route)
        assert (fetched.body, "limit of 16 MiB" in fetched.failure) == (None, True)


SOUND = {
    "103": HINTS + OK + b"\r\n" + BODY,
    "100-102-199": b"".join(b"HTTP/1.1 %d X\r\n\r\n" % n for n in (100, 102, 199))
    + (OK + b"\r\n" + BODY),
    "bare-line-feeds": OK.replace(b"\r", b"") + b"\n" + BODY,
    "no-reason": b"HTTP/1.0 200\r\nContent-Type: text/plain\r\n\r\n" + BODY,
    "repeated-headers": OK + b"Content-Type: text/plain\r\n" + b"Content-Length: 31\r\n" * 2
    + (b"\r\n" + BODY),
    "many-headers": OK + b"Set-Cookie: a=b\r\n" * 200 + b"\r\n" + BODY,
    "odd-header": b"HTTP/1.1 200 OK\r\nX Odd : \xff\r\nContent-Type: text/plain\r\n\r\n" + BODY,
    "encoding-repeated": OK + b"Content-Encoding: gzip\r\n" * 2 + b"\r\n" + GZIP,
    "past-its-length": OK + b"Content-Length: 31\r\n\r\n" + BODY + b"Allow: /vault\n",
    "trailer": OK + b"Transfer-Encoding: chunked\r\n\r\n1f;a=b\r\n" + BODY
    + b"\r\n0\r\nContent-Type: text/html\r\n\r\n",
}  # fmt: skip


@pytest.mark.parametrize("sent", SOUND.values(), ids=SOUND)
def test_the_final_response_is_read(fetch, sent):
    fetched = fetch(raw(sent))
    assert (fetched.body, len(fetched.hops)) == (BODY, 1)
    assert (fetched.last.status, fetched.last.content_type) == (200, "text/plain")


@pytest.mark.parametrize(
    "sent",
    [
        HINTS,
        b"HTTP/1.1 404 Not Found\r\nServer: a",
        b"HTTP/1.1 301 Moved\r\nLocation: /a",
        OK + b"Transfer-Encoding: chunked\r\n\r\n1f\r\n" + BODY[:25],
        OK + b"Transfer-Encoding: chunked\r\n\r\n19\r\n" + BODY[:25] + b"\r\n",
    ],
    ids=["after-hints", "404", "301", "in-a-chunk", "between-chunks"],
)
def test_a_response_that_breaks_off_is_unreachable(fetch, site, sent):
    fetched = fetch(raw(sent))
    assert (fetched.access, fetched.body, len(site.requests)) == ("unreachable", None, 1)


def test_tls_may_end_without_its_closing_alert_unless_the_body_is_cut(tmp_path):
    tls, certificate = self_signed(tmp_path, "IP:127.0.0.1")
    fetcher = Fetcher(FetchOptions(ca_file=certificate))
    with Site(tls) as site:
        site.serve(reply(200, BODY, content_length=None))
        assert fetcher.fetch(site.origin).body == BODY
        site.serve(reply(200, BODY, content_length=99))
        assert "ended before" in fetcher.fetch(site.origin).failure


def test_interim_responses_do_not_put_the_deadline_off(fetch):
    assert "deadline" in fetch(trickle(b"", HINTS), deadline=0.3).failure


def test_the_body_of_an_error_is_not_waited_for(fetch):
    assert fetch(trickle(b"HTTP/1.1 404 Not Found\r\n\r\n", b""), deadline=600).last.status == 404


def test_equal_locations_are_one_and_different_ones_are_not_followed(fetch, site):
    site.routes["/a"] = reply(200, OPEN)
    redirect = b"HTTP/1.1 301 Moved\r\nLocation: /a\r\nlocation: %b\r\nContent-Length: 0\r\n\r\n"
    assert fetch(raw(redirect % b"/a")).body == OPEN
    fetched = fetch(raw(redirect % b"/b"))
    assert (fetched.access, "two different" in fetched.failure) == ("other", True)
    assert [path for path, _ in site.requests] == ["/robots.txt", "/a", "/robots.txt"]


def test_ctrl_c_ends_a_fetch_that_waits(cli, site):
    site.serve(trickle(b"", b""))
    with cli.start("transport", site.url, "--deadline=600") as process:
        try:
            wait_for(lambda: site.requests)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, b"Traceback" in errors) == (130, False)
