"""Sends the requests of `urllib.request` through `wasi:http`, since a tool has no sockets.

The host does TLS, adds the credentials that the policy names, and decompresses. Redirects are followed here, so the
host judges each hop as a new request.
"""

import contextlib
import http.client
import io
import re
import urllib.request
from collections.abc import Iterable
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.response import addinfourl

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams, types

#: The most that `blocking-write-and-flush` takes.
WRITE = 4096
READ = 1 << 20
#: In seconds: a year, which no call outlives, and whose nanoseconds fit in 64 bits.
LONGEST_TIMEOUT = 365 * 24 * 3600
HARMLESS = re.compile(r"accept.*|content-.*|user-agent|range")


class Response(addinfourl):
    """With the parts of `http.client.HTTPResponse` that `urllib` and its users read."""

    def __init__(self, body: bytes, headers: http.client.HTTPMessage, url: str, status: int) -> None:
        super().__init__(io.BytesIO(body), headers, url, status)
        self.msg = self.reason = http.client.responses.get(status, "")

    def getheader(self, name: str, default: str | None = None) -> str | None:
        values = self.headers.get_all(name)
        return ", ".join(values) if values else default

    def getheaders(self) -> list[tuple[str, str]]:
        return self.headers.items()


class Handler(urllib.request.HTTPHandler):
    def http_open(self, request: urllib.request.Request) -> Response:  # type: ignore[override]
        try:
            return exchange(request)
        except Err as error:
            raise URLError(f"{request.full_url}: {explain(error.value)}") from None

    https_open = http_open
    https_request = urllib.request.HTTPHandler.http_request


def redirect_request(
    self: object, req: urllib.request.Request, fp: object, code: int, msg: str, headers: object, newurl: str
) -> urllib.request.Request:
    """The library's own would send every header on to another origin, and follows no 307 after a `POST`."""
    method, data = req.get_method(), req.data
    kept = {name.lower(): value for name, value in req.headers.items()}
    if (code in (301, 302) and method == "POST") or (code == 303 and method != "HEAD"):
        method, data = "GET", None
        kept = {name: value for name, value in kept.items() if not name.startswith("content-")}
    if _origin(newurl) != _origin(req.full_url):
        # Any header may hold a credential under a name of its own, so only those known to hold none go along.
        kept = {name: value for name, value in kept.items() if HARMLESS.fullmatch(name)}
    return urllib.request.Request(newurl.replace(" ", "%20"), data, kept, req.origin_req_host, True, method)


def install() -> None:
    """`build_opener` looks the class up by name, so an opener that a tool builds works too."""
    vars(urllib.request)["HTTPHandler"] = Handler
    # On the library's class itself, which a tool may have imported already to derive its own.
    urllib.request.HTTPRedirectHandler.redirect_request = redirect_request  # type: ignore[method-assign]
    urllib.request.install_opener(urllib.request.build_opener(urllib.request.ProxyHandler({})))


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")


def exchange(request: urllib.request.Request) -> Response:
    data = _whole(request.data)
    if request.data is not None and request.data is not data:
        # A file or an iterator can be read only once, and a redirect may need it again.
        request.data = data
    outgoing = _head(request, len(data))
    body = outgoing.body() if data else None
    with outgoing_handler.handle(outgoing, _options(request.timeout)) as future:
        if body is not None:
            # The host stops reading only when it has refused the request, and the response then says why.
            with contextlib.suppress(Err):
                _write(body, data)
        with future.subscribe() as ready:
            ready.block()
        answer = future.get()
    if not isinstance(answer, Ok):
        raise URLError(f"the response from {request.full_url} was lost")
    if not isinstance(answer.value, Ok):
        raise answer.value
    with answer.value.value as response:
        headers = http.client.HTTPMessage()
        with response.headers() as fields:
            for name, value in fields.entries():
                headers[name] = value.decode("latin-1")
        return Response(_read(response), headers, request.full_url, response.status())


def _whole(data: object) -> bytes:
    if data is None or isinstance(data, bytes | bytearray | memoryview):
        return bytes(data or b"")
    if isinstance(data, Iterable):
        return b"".join(data)
    raise TypeError("the data must be bytes, an iterable of bytes, or a binary file")


def _head(request: urllib.request.Request, length: int) -> types.OutgoingRequest:
    fields = types.Fields()
    for name, value in request.header_items():
        if name.lower() not in ("host", "content-length", "transfer-encoding"):
            fields.append(name, value if isinstance(value, bytes) else str(value).encode("latin-1"))
    if length:
        fields.append("content-length", str(length).encode())
    outgoing = types.OutgoingRequest(fields)
    outgoing.set_method(types.Method_Other(request.get_method()))
    outgoing.set_scheme(types.Scheme_Other(request.type))
    outgoing.set_authority(request.host if request.host.isascii() else request.host.encode("idna").decode())
    outgoing.set_path_with_query("/" + request.selector.removeprefix("/"))
    return outgoing


def _options(timeout: object) -> types.RequestOptions | None:
    if not isinstance(timeout, int | float):
        return None
    options, nanoseconds = types.RequestOptions(), int(min(max(timeout, 0), LONGEST_TIMEOUT) * 1e9)
    options.set_connect_timeout(nanoseconds)
    options.set_first_byte_timeout(nanoseconds)
    options.set_between_bytes_timeout(nanoseconds)
    return options


def _write(body: types.OutgoingBody, data: bytes) -> None:
    with body.write() as stream:
        for start in range(0, len(data), WRITE):
            stream.blocking_write_and_flush(data[start : start + WRITE])
    types.OutgoingBody.finish(body, None)


def _read(response: types.IncomingResponse) -> bytes:
    pieces = []
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                pieces.append(stream.blocking_read(READ))
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise URLError(f"the body broke off: {error.value.value.to_debug_string()}") from None
    return b"".join(pieces)


def explain(code: object) -> str:
    """Spells a case such as `ErrorCode_ConnectionRefused` as words."""
    if code is None:
        return "the method or the URL cannot be sent; percent-encode the URL"
    if isinstance(code, types.ErrorCode_HttpRequestDenied):
        return "the policy denied this request; the tool's `http` rules must grant its method and URL"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", type(code).__name__.removeprefix("ErrorCode_")).lower()
    detail = getattr(code, "value", None)
    return f"{words} ({detail})" if isinstance(detail, str) else words
