import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
HOSTILE = REPOSITORY / "guest-tools/target/wasm32-wasip2/debug/hostile.wasm"
PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


class Site(ThreadingHTTPServer):
    """A loopback server that remembers each request, and answers with its script or else with an echo."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.headers, body))
        kind = "application/json" if self.server.script else "application/octet-stream" if body else "text/plain"
        reply = json.dumps(self.server.script.pop(0)).encode() if self.server.script else body or b"hello"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    with serving(Site()) as server:
        yield server


@pytest.fixture
def policy(tmp_path, site):
    (tmp_path / "ws").mkdir()
    (tmp_path / "ws/notes.md").write_text("one\ntwo\n")
    (tmp_path / "ws/.env").write_text("canary")
    path = tmp_path / "toolmoat.toml"
    path.write_text(f"""
        version = 1
        workspace.root = "ws"
        audit.path = "audit.jsonl"
        limits.timeout = "10m"
        tools.files = {{ component = "builtin:files", read = ["."] }}
        tools.command = {{ component = "builtin:command", read = ["."], commands = ["cat"] }}
        tools.http = {{ component = "builtin:http", http = [{{ url = "{site.url}", methods = ["GET", "POST"] }}] }}
        tools.hostile = {{ component = "{HOSTILE}", only = ["process"] }}
    """)
    return path


@pytest.fixture(autouse=True)
def state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def desk(tmp_path, site):
    """A support desk: tickets are untrusted, records are sensitive, and a refund needs a person."""
    for customer in ["ada", "bo"]:
        (tmp_path / "ws/customers" / customer).mkdir(parents=True)
        (tmp_path / "ws/customers" / customer / "record").write_text(f"{customer}'s street")
    path = tmp_path / "desk.toml"
    path.write_text(f"""
        version = 1
        workspace.root = "ws"
        audit.path = "audit.jsonl"
        conversation.vars = ["customer"]
        flow.sensitive = ["customers/"]
        tools.files = {{ component = "builtin:files", read = ["customers/${{customer}}"] }}
        [tools.http]
        component = "builtin:http"
        http = [
          {{ url = "{site.url}/ticket", labels = ["untrusted"], when_tainted = "allow" }},
          {{ url = "{site.url}/docs", labels = [] }},
          {{ url = "{site.url}/mail", methods = ["POST"], labels = [], destinations."/to" = ["*@acme.test"] }},
          {{ url = "{site.url}/refunds", methods = ["POST"], labels = [], ask = true }},
        ]
    """)
    return path
