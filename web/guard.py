"""Who may talk to the server: the token, and the Host and Origin headers."""

import hmac
import os
import re
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

from flask import Request
from werkzeug.exceptions import Forbidden

from bayesq.producer import ConfigError

_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Guard:
    names: frozenset[str]  # that the Host header may hold, beside addresses
    token: str = field(repr=False)

    @classmethod
    def load(cls, host: str, address: IPv4Address | IPv6Address) -> Self:
        token = os.environ.get("BAYESQ_TOKEN", "").strip()
        names = os.environ.get("BAYESQ_ALLOWED_HOSTS", "").replace(",", " ").lower().split()
        if not (token.isascii() and token.isprintable()):
            raise ConfigError("BAYESQ_TOKEN must be printable ASCII, as it travels in a header")
        if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in names):
            raise ConfigError("BAYESQ_ALLOWED_HOSTS takes host names, with no scheme, port or *")
        if not token and (names or not address.is_loopback):
            opening = "BAYESQ_ALLOWED_HOSTS" if names else f"--host {host}"
            raise ConfigError(
                f"{opening} opens the console to other machines: set BAYESQ_TOKEN to a secret"
            )
        return cls(frozenset({"localhost", host.lower(), *names}), token)

    def check_sender(self, request: Request) -> None:
        """Refuses what another site's page could have made a browser send."""
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):
            raise Forbidden("unknown Host header: add the name to BAYESQ_ALLOWED_HOSTS")
        origin = request.headers.get("Origin", f"http://{host}").lower()
        site = request.headers.get("Sec-Fetch-Site", "none")
        follows_link = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if origin not in (f"http://{host}", f"https://{host}") or not (
            site in ("none", "same-origin") or follows_link
        ):
            raise Forbidden("requests from another origin are refused")

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        # Digests, so that the time taken does not tell the token's length either.
        same = hmac.compare_digest(_digest(given.strip()), _digest(self.token))
        return not self.token or (same and scheme.lower() == "bearer")

    def _is_ours(self, host: str) -> bool:
        # Any port will do: tunnels and containers change it, and DNS rebinding needs a name.
        if not (parts := _HOST_HEADER.fullmatch(host)):
            return False
        name = parts[1] or parts[2]
        try:
            return ip_address(name).is_loopback or bool(self.token)
        except ValueError:
            return name in self.names


def _digest(text: str) -> bytes:
    return sha256(text.encode()).digest()
