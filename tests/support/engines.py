"""The real Docker engine behind TLS on loopback, with a client certificate, as GitLab has it."""

import asyncio
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

from support import lacking

FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 8\r\n\r\nnot here"


def make_certificates(folder):
    """One certificate is the authority's, the server's and the client's."""
    openssl = shutil.which("openssl") or lacking("openssl is not on PATH")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=engine"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    command = [openssl, *request.split(), *files.split()]
    folder.mkdir(exist_ok=True)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "cert.pem", folder / "ca.pem")
    return folder


@contextmanager
def behind_tls(certificates, faults):
    """Gives its DOCKER_HOST. A request that holds a key of `faults` gets that reply instead."""
    address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
    if not address.startswith("unix://"):
        lacking("the Docker engine is not on a Unix socket")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
    tls.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED

    async def relay(source, sink, back=None):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                replies = [reply for text, reply in faults.items() if back and text in data]
                (back if replies else sink).write(replies[0] if replies else data)
                await sink.drain()
        sink.close()

    async def serve(asked, answering):
        told, asking = await asyncio.open_unix_connection(address.removeprefix("unix://"))
        with suppress(asyncio.CancelledError):
            await asyncio.gather(relay(asked, asking, answering), relay(told, answering))
        asking.close()
        answering.transport.abort()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        server = runner.run(asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
