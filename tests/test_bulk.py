import gzip as gzip_module
import io
import os
import signal

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from robotsdiff.robots.real_files import RealFile
from robotsdiff.sources.warc import read_warc
from support import small_files, wait_for

PARSERS = ("-p", "rfc9309", "-p", "protego", "-p", "urllib")
TABLES = ("results", "causes", "real_families", "pairs", "queries", "split", "skipped")


def capture(host, body, status="200 OK", headers=(), warc_headers=None, gzip=True):
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=gzip)
    url = f"https://{host}.example/robots.txt"
    asked = StatusAndHeaders("GET /robots.txt HTTP/1.1", [], is_http_request=True)
    writer.write_record(writer.create_warc_record(url, "request", http_headers=asked))
    answered = StatusAndHeaders(status, list(headers), protocol="HTTP/1.1")
    writer.write_record(
        writer.create_warc_record(
            url,
            "response",
            io.BytesIO(body),
            len(body),
            http_headers=answered,
            warc_headers_dict=warc_headers,
        )
    )
    return out.getvalue()


def warc_bytes(bodies, gzip=True):
    return b"".join(capture(f"host{number}", body, gzip=gzip) for number, body in enumerate(bodies))


def read(data):
    items = list(read_warc(io.BytesIO(data), "a.warc"))
    skipped = {item.reason: item.count for item in items if not isinstance(item, RealFile)}
    return [item.body for item in items if isinstance(item, RealFile)], skipped


@pytest.mark.parametrize("gzip", [True, False])
def test_what_is_skipped_is_counted_by_reason(gzip):
    broken = bytearray(capture("broken", os.urandom(3000), gzip=gzip))
    del broken[-900:-800]
    zipped = gzip_module.compress(b"zipped")
    records = [
        capture("plain", b"\xff\r", headers=[("X-Crawler-Content-Encoding", "gzip")], gzip=gzip),
        capture("gone", b"", "404 Not Found", gzip=gzip),
        capture("moved", b"", "301 Moved", gzip=gzip),
        capture("cut", b"a", warc_headers={"WARC-Truncated": "length"}, gzip=gzip),
        capture("short", b"a", headers=[("Content-Length", "9")], gzip=gzip),
        capture("half", zipped[:-6], headers=[("Content-Encoding", "gzip")], gzip=gzip),
        bytes(broken),
        capture("zipped", zipped, headers=[("Content-Encoding", "gzip")], gzip=gzip),
        capture("huge", bytes(17 << 20), gzip=gzip),
        capture(
            "chunked",
            b"2\r\nab\r\n0\r\n\r\n",
            headers=[("Transfer-Encoding", "chunked")],
            gzip=gzip,
        ),
        capture("last", os.urandom(3000), gzip=gzip)[:-500],
    ]
    assert read(b"".join(records)) == (
        [b"\xff\r", b"zipped", b"ab"],
        {"non-2xx": 2, "truncated": 3, "damaged": 2, "larger than the limit of 16 MiB": 1},
    )


def test_a_warc_gzipped_as_a_whole_reads_too():
    assert read(gzip_module.compress(warc_bytes(small_files(3), gzip=False))) == (
        small_files(3),
        {},
    )


def tables(ran):
    return {name: ran.json[name] for name in TABLES}


def shards(cli, folder):
    return sorted((cli.folder / folder / "shards").glob("*.parquet"))


@pytest.fixture
def crawl(cli):
    cli.write("crawl.warc.gz", warc_bytes(small_files(600)) + capture("gone", b"", "404 Not Found"))
    return ("run", "crawl.warc.gz", *PARSERS, "--shard-size", "20", "--format", "json")


def test_shards_give_the_same_tables_as_a_plain_run(cli):
    for number, body in enumerate(small_files(30)):
        cli.write(f"files/{number}", body)
    run = ("run", "files", *PARSERS, "--format", "json")
    assert tables(cli(*run, "--bulk", "--shard-size", "7")) == tables(cli(*run))


def test_a_killed_run_resumes_without_loss_or_double_counting(cli, crawl):
    whole = cli(*crawl, "-o", "whole")
    with cli.start(*crawl, "-o", "out") as process:
        wait_for(lambda: len(shards(cli, "out")) >= 3)
        process.kill()
    assert not (cli.folder / "out/run.jsonl").exists()
    damaged, kept, *_ = shards(cli, "out")
    damaged.write_bytes(damaged.read_bytes()[:-20])
    written = kept.stat().st_mtime_ns
    resumed = cli(*crawl, "-o", "out")
    assert "Resumed" in resumed.err
    assert kept.stat().st_mtime_ns == written
    assert tables(resumed) == tables(whole)
    assert len({row["source"] for row in resumed.json["results"]}) == 600


def test_shards_of_other_parsers_are_never_merged(cli):
    cli.write("a.warc.gz", warc_bytes(small_files(5)))
    cli("run", "a.warc.gz", "-p", "urllib", "-o", "out")
    ran = cli("run", "a.warc.gz", "-p", "rfc9309", "-o", "out", "--format", "json")
    assert ("Resumed" in ran.err, "Moved 1 shard" in ran.err, len(shards(cli, "out"))) == (
        False,
        True,
        1,
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(cli, crawl):
    from distributed import Client, LocalCluster

    local = cli(*crawl, "-o", "local")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(**options, scheduler_kwargs={"dashboard": False}) as cluster,
        Client(cluster) as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        with cli.start(*crawl, "-o", "out", "--scheduler", cluster.scheduler_address) as process:
            wait_for(lambda: len(shards(cli, "out")) >= 3)
            os.kill(victim, signal.SIGKILL)
            assert len(shards(cli, "out")) < 30
            _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert tables(cli("report", "out", "--format", "json")) == tables(local)
