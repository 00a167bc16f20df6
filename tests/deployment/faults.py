"""A proxy on loopback that makes an S3 server misbehave as real ones do."""

import http.client
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

REFUSALS = {"SlowDown": 503, "AccessDenied": 403}


class Exchange(NamedTuple):
    method: str
    path: str
    reply_bytes: int


@dataclass
class Fault:
    kind: str
    method: str
    ending: str
    times: int


class Proxy(ThreadingHTTPServer):
    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"
        self.faults, self.passed, self._lock = [], [], threading.Lock()

    def spoil(self, kind, method, ending="", times=1):
        """Spoil the next requests whose path has that ending.

        `lost`: the request takes effect, but no reply comes. `cut`: half of the reply's body comes. None: nothing goes
        wrong. Any other kind is the code of a refusal, and the request has no effect.
        """
        self.faults.append(fault := Fault(kind, method, ending, times))
        return fault

    def fault_for(self, method, path):
        with self._lock:
            for fault in self.faults:
                if fault.times and fault.method == method and path.endswith(fault.ending):
                    fault.times -= 1
                    return fault.kind
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault_for(self.command, self.path)
        if fault in REFUSALS:
            error = f"<Error><Code>{fault}</Code></Error>".encode()
            self._reply(REFUSALS[fault], [("Content-Length", len(error))], error)
            return
        status, headers, content = self._ask_upstream(body)
        self.server.passed.append(Exchange(self.command, self.path, len(content)))
        self.close_connection = True
        if fault != "lost":
            self._reply(status, headers, content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_DELETE = _relay

    def _ask_upstream(self, body):
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        try:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            return reply.status, reply.getheaders(), reply.read()
        finally:
            upstream.close()

    def _reply(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
