"""Archives and WARC files, made in memory."""

import io
import tarfile
import zipfile

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter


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


def tar_bytes(files, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def zip_bytes(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()
