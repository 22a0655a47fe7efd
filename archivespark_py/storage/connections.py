"""Pools of HTTP connections: direct, through the environment's proxy, or to public addresses only."""

import logging
import os
import socket
import ssl
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import NameResolutionError, NewConnectionError
from urllib3.util.connection import create_connection

from archivespark_py.credentials import redact
from archivespark_py.storage.concurrency import THREADS
from archivespark_py.storage.pace import is_loopback

_NAT64 = ip_network("64:ff9b::/96")


def _without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


# These log each address with its query, which may be signed.
for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(_without_secrets)


class PrivateAddressError(Exception):
    """Not an OSError, which urllib3 would take for a broken connection."""


def pool_for(url: str, public_only: bool) -> urllib3.PoolManager:
    """A proxy resolves names out of our sight, so a request that must stay public never goes through one."""
    parts = urlsplit(url)
    proxy = None
    if not public_only and not is_loopback(parts.hostname or ""):
        from urllib.request import getproxies, proxy_bypass

        proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return _pool(proxy, public_only, parts.scheme == "https", os.getpid())


@cache
def _pool(proxy: str | None, public_only: bool, secure: bool, _process: int) -> urllib3.PoolManager:
    """One per process, since a forked child must not share its parent's sockets."""
    options = {"num_pools": 2 * THREADS, "maxsize": THREADS, "ssl_context": _trust() if secure else None}
    if proxy:
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        login = basic_login(proxy)
        return urllib3.ProxyManager(proxy, proxy_headers=login and {"Proxy-Authorization": login}, **options)  # type: ignore[arg-type]
    pool = urllib3.PoolManager(**options)  # type: ignore[arg-type]
    if public_only:
        pool.pool_classes_by_scheme = {"http": _PublicPool, "https": _PublicSecurePool}
    return pool


def _trust() -> ssl.SSLContext:
    """The system's authorities, and certifi's for the Pythons that come without any."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def basic_login(url: str) -> str | None:
    """The `Authorization` value for the user and password in an address."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return urllib3.make_headers(basic_auth=login.encode().decode("latin-1"))["authorization"]


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


class _PublicConnection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Connect to the very addresses that were checked: a second look-up could give others."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (socket.gaierror, UnicodeError) as error:
            raise NameResolutionError(self.host, self, socket.gaierror(str(error))) from error
        addresses = [str(address[0]) for *_, address in found]
        if not all(map(is_public, addresses)):
            raise PrivateAddressError(
                f"{self.host} is a private or loopback address. To fetch it, pass allow_private=True"
            )
        failure = None
        for address in addresses:
            try:
                return create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
            except OSError as error:
                failure = error
        raise NewConnectionError(self, str(failure)) from failure


class _PublicSecureConnection(_PublicConnection, HTTPSConnection):
    pass


class _PublicPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _PublicConnection


class _PublicSecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _PublicSecureConnection
