"""The far ends of the runner's telemetry, on loopback: an OTLP collector and a scraper."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRAPE_SECONDS = 1


@contextmanager
def collector(received: Counter[str]) -> Iterator[str]:
    """Accepts OTLP over HTTP at the URL that it yields, and counts the requests with a body by path."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            if self.rfile.read(int(self.headers.get("Content-Length", 0))):
                received[self.path] += 1
            self.send_response(200)
            self.send_header("Content-Type", "application/x-protobuf")
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """Keeps requests out of the report."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def scraper(log: Path, received: Counter[str]) -> Iterator[None]:
    """Scrapes the runner as soon as its JSON log gives the port and then each second, and counts the answers."""
    done = threading.Event()

    def scrape() -> None:
        while not (port := port_in(log)):
            if done.wait(0.01):
                return
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            while not done.is_set():
                try:
                    connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
                    response = connection.getresponse()
                    if response.read() and response.status == 200:
                        received["/metrics"] += 1
                except (OSError, HTTPException):  # the runner has ended
                    return
                done.wait(SCRAPE_SECONDS)

    thread = threading.Thread(target=scrape)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def port_in(log: Path) -> int | None:
    """Returns the port that a runner's JSON log says it listens on."""
    match = re.search(rb'"url":"http://127\.0\.0\.1:(\d+)[/"]', log.read_bytes() if log.exists() else b"")
    return int(match[1]) if match else None
