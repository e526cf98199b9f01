"""For the policy commands' tests: a site on loopback, and some files for it to serve."""

import shutil
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import ROOT, lacking

EXAMPLES = ROOT / "examples"
OPEN = b"User-agent: *\nDisallow: /admin/\n"
CLOSED = b"User-agent: *\nDisallow: /admin/\nDisallow: /docs/\n"
RAISING_PARSER = {
    "robotsdiff.toml": '[parsers.broken]\ncallable = "broken.py:allowed"\n',
    "broken.py": "def allowed(body, agent, url):\n    raise ValueError('no idea')\n",
}


def reply(status=200, body=b"", **headers):
    """A route. Headers are given as `retry_after="1"`; None leaves one out."""
    headers = {"content_type": "text/plain", "content_length": len(body), **headers}

    def send(request):
        request.send_response(status)
        for name, value in headers.items():
            if value is not None:
                request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body)

    return send


def raw(sent):
    """A route that sends these bytes, and closes."""
    return lambda request: request.wfile.write(sent)


def self_signed(folder, name):
    """A server's TLS context, and the file of its certificate for a name such as `DNS:a.test`."""
    openssl = shutil.which("openssl") or lacking("openssl is not on PATH")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
    subprocess.run([openssl, *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


def trickle(start, drop=b"x"):
    """A route that sends `start`, then `drop` now and then for as long as anyone listens."""

    def send(request):
        request.wfile.write(start)
        while not request.server.closing.wait(0.02):
            request.wfile.write(drop)

    return send


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        with suppress(OSError):
            self.server.routes.get(self.path, reply(404))(self)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/robots.txt"
        self.routes, self.requests, self.closing = {}, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def serve(self, route):
        self.routes["/robots.txt"] = reply(200, route) if isinstance(route, bytes) else route

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
