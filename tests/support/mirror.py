"""A local HTTP mirror that serves a folder, and misbehaves on request."""

import re
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Mirror(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, root, *, token, authorization, ranges):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.token, self.authorization, self.ranges = root, token, authorization, ranges
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.package_bytes = 0
        self.faults = []
        """What happens to the next requests for packages: "500", "drop", "hang", "stall" midway or "slow"."""
        self.index_faults = []
        """The same for all other files."""
        self.hangs_for = ()
        """The beginnings of the user agents that get no answer."""
        self.keeps_alive = False
        self.slow_seconds = 3
        self.hanging = threading.Event()
        self.released = threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    @property
    def protocol_version(self):
        return "HTTP/1.1" if self.server.keeps_alive else "HTTP/1.0"

    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        mirror = self.server
        mirror.requests.append(self.path)
        path = unquote(urlsplit(self.path).path)  # a proxy is asked for the whole URL
        prefix = f"/t/{mirror.token}/" if mirror.token else "/"
        if not path.startswith(prefix) or mirror.authorization not in (None, self.headers["Authorization"]):
            return self.send_error(401)
        file = mirror.root / path.removeprefix(prefix)
        if not file.is_file():
            return self.send_error(404)
        is_package = file.name.endswith((".conda", ".tar.bz2"))
        faults = mirror.faults if is_package else mirror.index_faults
        fault = faults.pop(0) if faults else None
        if fault == "500":
            return self.send_error(500)
        if self.headers["Range"] and mirror.ranges == "refused":
            return self.send_error(403)
        if fault == "hang" or (self.headers["User-Agent"] or "").startswith(mirror.hangs_for):
            mirror.hanging.set()
            return mirror.released.wait()
        body = self._start(file.read_bytes())
        if self.command == "GET":
            mirror.package_bytes += len(body) * is_package
            self._send(body, fault)
        return None

    def _send(self, body, fault):
        if fault == "slow":
            for start in range(0, len(body), step := len(body) // 30 + 1):
                self.wfile.write(body[start : start + step])
                self.server.released.wait(self.server.slow_seconds / 30)
            return
        self.wfile.write(body[: len(body) // 2] if fault in ("drop", "stall") else body)
        if fault == "stall":
            self.server.released.wait()

    def _start(self, data):
        asked = self.server.ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
        self.send_response(206 if asked else 200)
        if asked:
            first = int(asked[1]) if asked[1] else max(0, len(data) - int(asked[2]))
            last = min(len(data) - 1, int(asked[2])) if asked[1] and asked[2] else len(data) - 1
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
            data = data[first : last + 1]
        if self.server.ranges:
            self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data


@contextmanager
def serving(root, *, token=None, authorization=None, ranges=True, certificate=None):
    """Serve `root`; over TLS if given a (certificate, key) pair of files."""
    with Mirror(root, token=token, authorization=authorization, ranges=ranges) as mirror:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
            mirror.url = mirror.url.replace("http", "https")
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.released.set()
            mirror.shutdown()
