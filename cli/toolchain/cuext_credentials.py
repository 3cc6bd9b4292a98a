"""Give each request the credentials of its own host, and keep them out of messages."""

from __future__ import annotations

import base64
import netrc
import os
import re
import urllib.parse
import urllib.request
from typing import Any

PORTS = {"http": 80, "https": 443}


def origin(url: str) -> tuple[str, str, int | None]:
    """Return the scheme, the host and the port."""
    try:
        parts = urllib.parse.urlsplit(url)
        return parts.scheme, parts.hostname or "", parts.port or PORTS.get(parts.scheme)
    except ValueError:  # whose message may quote a password as the port
        raise ValueError("a URL's host or port is not valid") from None


def public(text: str) -> str:
    """Return a URL, or a message that may quote one, without user, password and query."""
    return re.sub(r"\?\S+", "", re.sub(r"//[^/\s]*@", "//", text))


class Credentials(urllib.request.HTTPRedirectHandler):
    """Those of the index's URL, else of the variable, else of .netrc; and those that the index's own links hold."""

    def __init__(self, index: str, given: dict[str, str]) -> None:
        self.index = origin(index)
        self.query = urllib.parse.quote(given["query"].partition("#")[0][1:], safe="%/:=&?~+!$,;'@()*[]")
        self.logins: dict[tuple[str, str, int | None], bytes] = {}
        self.secrets = [self.query, *(pair.partition("=")[2] for pair in self.query.split("&"))]
        self.hint = given["hint"]  # for a server that refuses
        login = urllib.parse.unquote_to_bytes(given["userinfo"]) or given["variable"].strip().encode()
        if login:
            self.logins[self.index] = login

    def owner(self, url: str) -> tuple[str, str, int | None]:
        """Return whose credentials `url` gets. An index may send its visitors on from HTTP to HTTPS."""
        host = self.index[1]
        return self.index if (self.index, origin(url)) == (("http", host, 80), ("https", host, 443)) else origin(url)

    def from_netrc(self, url: str) -> bytes:
        """Leave out the `default` entry, which would go to any host that an index links to."""
        scheme, host, _ = origin(url)
        file = os.environ.get("NETRC") or os.path.expanduser("~/.netrc")
        if not os.path.isfile(file) or (scheme, self.index[0]) == ("http", "https"):
            return b""
        try:
            hosts = {name.lower(): entry for name, entry in netrc.netrc(file).hosts.items() if name != "default"}
        except (OSError, ValueError, netrc.NetrcParseError):  # whose message quotes the file
            self.hint = f"{file} can't be read as a .netrc"
            return b""
        return f"{hosts[host][0] or ''}:{hosts[host][2] or ''}".encode() if host in hosts else b""

    def request(self, url: str) -> urllib.request.Request:
        """Return the request for `url`."""
        parts = urllib.parse.urlsplit(url)
        if parts.scheme not in PORTS:
            raise ValueError(f"it links to {public(url)}")
        userinfo, _, host = parts.netloc.rpartition("@")
        owner = self.owner(url)
        if ":" in userinfo or (userinfo and owner not in self.logins):
            self.logins[owner] = urllib.parse.unquote_to_bytes(userinfo)
        query = parts.query or (self.query if owner == self.index else "")
        request = urllib.request.Request(parts._replace(netloc=host, query=query).geturl())
        login = self.logins.get(owner) or self.from_netrc(url)
        if login:
            encoded = base64.b64encode(login if b":" in login else login + b":").decode()
            request.add_unredirected_header("Authorization", "Basic " + encoded)
            user, _, password = login.decode(errors="replace").partition(":")
            self.secrets += [encoded, password, user]
        return request

    def redirect_request(self, *arguments: Any, **_: Any) -> urllib.request.Request:
        """Treat a redirect as a link."""
        request = self.request(arguments[-1])
        if arguments[0].has_header("Range"):
            request.add_header("Range", arguments[0].get_header("Range"))
        return request

    def http_error_308(self, *arguments: Any, **keywords: Any) -> Any:
        """Follow a permanent redirect, which urllib does only from Python 3.11."""
        return self.http_error_307(*arguments, **keywords)

    def describe(self, error: Exception) -> str:
        """Return what went wrong. A server's answer, which errors quote, may repeat what was sent."""
        text = public(str(error if hasattr(error, "code") else getattr(error, "reason", error)) or repr(error))
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "****", text)
        if getattr(error, "code", None) in (401, 403):
            text += "; " + self.hint
        return text
