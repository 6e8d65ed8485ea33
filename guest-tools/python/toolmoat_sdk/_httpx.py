"""Sends the requests of `httpx` through `wasi:http`. This module is imported only if `httpx` is installed."""

import urllib.request
from urllib.error import URLError

import httpx
from componentize_py_types import Err

from . import _http

#: The host decides these.
LEFT_TO_HOST = ("accept-encoding", "connection", "keep-alive")


class Transport(httpx.BaseTransport):
    """Takes the arguments of `httpx.HTTPTransport` and ignores them: TLS, proxies and connections are the host's."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.scheme not in ("http", "https") or not url.host:
            raise httpx.UnsupportedProtocol(f"{str(url)!r} must start with http:// or https:// and a host")
        # Without the user and the password, which httpx has turned into a header.
        target = f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}"
        headers = {name: value for name, value in request.headers.items() if name not in LEFT_TO_HOST}
        outgoing = urllib.request.Request(target, request.read(), headers, method=request.method)
        outgoing.timeout = request.extensions.get("timeout", {}).get("read")
        try:
            response = _http.exchange(outgoing)
        except Err as error:
            cause = _http.explain(error.value)
            raise _kind(cause)(f"{request.method} {target}: {cause}") from None
        except URLError as error:
            raise httpx.ReadError(str(error.reason)) from None
        fields = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in response.getheaders()]
        return httpx.Response(response.status or 0, headers=fields, stream=httpx.ByteStream(response.read()))


def _kind(cause: str) -> type[httpx.TransportError]:
    """A denial is none of the errors that callers retry."""
    if "timeout" in cause:
        return httpx.ConnectTimeout if cause in ("dns timeout", "connection timeout") else httpx.ReadTimeout
    return httpx.ConnectError if cause.startswith(("dns", "connection", "tls")) else httpx.TransportError


def install() -> None:
    """A client looks the class up by name, so `httpx.get` and a client with no `transport` use it too."""
    for module in (httpx, httpx._client):
        vars(module)["HTTPTransport"] = Transport
