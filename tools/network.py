"""The one way to make a connection, so that Slack, models and tools treat a company's network alike.

The environment is read when a connection is made, never on import, so variables from `.env` count too.
"""

import ipaddress
import os
import ssl
from functools import cache
from typing import Any, TypedDict

import aiohttp
import httpx2
from yarl import URL

from tools.contract import SetupError

_PRIVATE_AUTHORITY = "a private authority's goes in SSL_CERT_FILE"

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def aiohttp_session(*, connector_options: dict[str, Any] | None = None, **options: Any) -> aiohttp.ClientSession:
    """A session that picks the proxy for each request, redirects included. `options` are ClientSession's."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls_context(), **connector_options or {}),
        request_class=_RoutedRequest,
        cookie_jar=aiohttp.DummyCookieJar(),  # nothing passes from one person's call to another's
        **options,
    )


class HttpxOptions(TypedDict):
    verify: ssl.SSLContext
    proxy: httpx2.Proxy | None
    trust_env: bool


def httpx_options(url: str) -> HttpxOptions:
    """Arguments for an httpx2 client that talks to the one server at `url`."""
    proxy, trusted = proxy_for(URL(url)), tls_context()
    through = httpx2.Proxy(str(proxy), ssl_context=trusted if proxy.scheme == "https" else None) if proxy else None
    return HttpxOptions(verify=trusted, proxy=through, trust_env=False)


def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, and also those in SSL_CERT_FILE and SSL_CERT_DIR."""
    return _shared_trust(*_extra_authorities())


def new_tls_context() -> ssl.SSLContext:
    """The same, for a caller that will change it."""
    return _trusting(*_extra_authorities())


def proxy_for(url: URL) -> URL | None:
    """None where the connection is direct."""
    name = "HTTPS_PROXY" if url.scheme in ("https", "wss") else "HTTP_PROXY"
    proxy = _variable(name)
    if not proxy and not _variable("ALL_PROXY").startswith("socks"):  # that one is meant for other programs
        name, proxy = "ALL_PROXY", _variable("ALL_PROXY")
    if not proxy or is_loopback(url.host or ""):
        return None
    if any(_exempts(entry, url) for entry in _variable("NO_PROXY").lower().replace(",", " ").split()):
        return None
    return _proxy_url(name, proxy)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.rstrip(".").rpartition(".")[2] == "localhost"


def why_unreachable(error: BaseException) -> str:
    """A few words for a failed connection. The error's own text can hold a URL, with its password or ticket."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError) and hasattr(cause, "verify_message"):
            return f"its certificate is not trusted ({cause.verify_message}); {_PRIVATE_AUTHORITY}"
        if isinstance(cause, httpx2.ProxyError):
            return f"the proxy answered {cause}"
        cause = cause.__cause__ or cause.__context__
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return f"the proxy at {error.host}:{error.port} can't be reached"
        case aiohttp.ClientResponseError():
            return f"the answer was HTTP {error.status}"
        case TimeoutError():
            return "no answer came in time"
        case OSError(strerror=str(reason)):
            return reason
    return type(error).__name__


class _RoutedRequest(aiohttp.ClientRequest):
    """aiohttp's own `trust_env` would send loopback through the proxy, and passwords from ~/.netrc to servers."""

    def __init__(self, method: str, url: URL, **options: Any) -> None:
        options["proxy"] = proxy_for(url)
        super().__init__(method, url, **options)


def _extra_authorities() -> tuple[str | None, str | None]:
    return os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None


def _trusting(file: str | None, folder: str | None) -> ssl.SSLContext:
    context = httpx2.create_ssl_context(trust_env=False)
    # On by default from Python 3.13. It refuses the authorities of many company proxies, which browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if file or folder:
        try:
            context.load_verify_locations(file, folder)
        except OSError as error:
            raise SetupError(f"SSL_CERT_FILE is {file}, which can't be read as PEM certificates: {error}") from error
    return context


_shared_trust = cache(_trusting)  # reading the system's certificates takes tens of milliseconds


def _variable(name: str) -> str:
    return (os.environ.get(name.lower()) or os.environ.get(name, "")).strip()


def _proxy_url(name: str, value: str) -> URL:
    # The value is left out of the message, as it may hold a password.
    refusal = SetupError(f"{name} must be an HTTP proxy, such as http://proxy.example.com:3128.")
    try:
        url = URL(value if "://" in value else f"http://{value}")
    except ValueError:
        raise refusal from None
    if url.scheme not in ("http", "https") or not url.host:
        raise refusal
    return url


def _exempts(entry: str, url: URL) -> bool:
    """An entry of NO_PROXY is `*`, a domain with its subdomains, an address or a range. It may end with a port."""
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, port = entry.rpartition(":")
        if port != str(url.port):
            return False
    host = (url.host or "").rstrip(".")
    if address := _address(host):
        try:
            return address in ipaddress.ip_network(entry.strip("[]"), strict=False)
        except ValueError:
            return False
    return f".{host}".endswith("." + entry.lstrip("*").strip("."))


def _address(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
