"""Who may call what. Decided from the request's head alone, before any of its body is read."""

import ipaddress
import re
from functools import lru_cache
from hmac import compare_digest

from pydantic import SecretStr
from starlette.types import Scope

from app import container
from app.errors import Forbidden, Unauthorized
from app.logs import log
from app.settings import Settings

# The page at / holds no data, and has to load in order to ask for the key.
_OPEN = re.compile(r"/(|health|v2/health/\w+|docs|openapi\.json|static/.+)")
_PREDICTING = re.compile(r"/(predict|models/[^/]+/predict|v2|v2/.*)")
_BEARER = b"bearer "
_KEY_START = len(_BEARER)
_PROXIED = (b"forwarded", b"x-forwarded-", b"x-real-ip")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d*)?")


def is_open(path: str) -> bool:
    """Whether anyone may call it, with no key."""
    return _OPEN.fullmatch(path) is not None


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@lru_cache(maxsize=64)
def _names_this_machine(host: bytes) -> bool:
    parts = _HOST.fullmatch(host.decode("latin-1"))
    return parts is not None and is_loopback(parts[1] or parts[2])


def is_published_on_loopback(settings: Settings) -> bool:
    """Whether this is a container that only its own machine can call. Docker's form is [address:]port:port."""
    address, *ports = (settings.published or "").rsplit(":", 2)
    return len(ports) == 2 and is_loopback(address.strip("[]")) and container.IMAGE_MARK.exists()


class Access:
    def __init__(self, settings: Settings) -> None:
        self._full_key = _as_bytes(settings.api_key)
        self._predict_key = _as_bytes(settings.predict_key)
        self._container_host: set[str] = set()
        if is_published_on_loopback(settings) and not (self._full_key or self._predict_key):
            self._container_host = container.host_addresses()
            log("serving_without_key", addresses=sorted(self._container_host))

    def check(self, scope: Scope, path: str) -> None:
        """Raise unless this caller may use this path."""
        if self._full_key or self._predict_key:
            self._check_key(scope, path)
        elif not _is_local(scope, self._container_host) and not is_open(path):
            raise Forbidden(
                "With no key set, this server answers only direct calls from its own machine. "
                "Set FITLINE_API_KEY on the server, and send it as `Authorization: Bearer <key>`."
            )

    def _check_key(self, scope: Scope, path: str) -> None:
        key = b""
        for name, value in scope["headers"]:
            if name == b"authorization" and value[:_KEY_START].lower() == _BEARER:
                key = value[_KEY_START:].strip()
        if (key and compare_digest(key, self._full_key)) or is_open(path):
            return
        if not (key and compare_digest(key, self._predict_key)):
            raise Unauthorized("Send this server's key in the header `Authorization: Bearer <key>`.")
        if not _PREDICTING.fullmatch(path):
            raise Forbidden("This key may only use /predict, /models/{id}/predict and /v2. Send the full key.")


def _as_bytes(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""


def _is_local(scope: Scope, container_host: set[str]) -> bool:
    """The Host check stops DNS rebinding, and the Origin check stops other sites' pages in the user's own browser."""
    host = b""
    origin = None
    for name, value in scope["headers"]:
        if name == b"host":
            host = value
        elif name == b"origin":
            origin = value
        elif name.startswith(_PROXIED):
            return False
    if origin is not None and origin.lower() not in (b"http://" + host.lower(), b"https://" + host.lower()):
        return False
    client = scope.get("client")
    is_from_this_machine = client is not None and (is_loopback(client[0]) or client[0] in container_host)
    return is_from_this_machine and _names_this_machine(host)
