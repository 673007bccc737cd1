"""Decides who is asking, and turns away what another site or a stranger sends."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextpaper.rpc.access import is_loopback
from nextpaper.settings import WebSettings

SECRET_HEADER = "X-Nextpaper-Proxy-Secret"
ATOM_PATH = "/atom/"

_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With "no-referrer", browsers would send "Origin: null" with our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class _Refused(Exception):
    pass


class Guard:
    """Puts the reader in the scope's "user". An Atom address is its own proof, and gets None."""

    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app, headers = self.app, Headers(scope=scope)
        try:
            self._check_host(headers)
            if scope["method"] in ("GET", "HEAD") and scope["path"].startswith(ATOM_PATH):
                scope["user"] = None
            else:
                self._check_site(scope["method"], headers)
                scope["user"] = self._reader(headers)
        except _Refused as refusal:
            app = PlainTextResponse(f"{refusal}\n", 403)
        await app(scope, receive, send_with_headers)

    def _check_host(self, headers: Headers) -> None:
        """A name that an outsider points at this machine would make their page our origin."""
        found = _HOST.fullmatch(headers.get("host", "").lower())
        name = (found[1] or found[2]) if found else ""
        if not is_loopback(name) and name not in self.settings.host_names:
            raise _Refused("This page does not answer to that host name.")

    def _check_site(self, method: str, headers: Headers) -> None:
        """Another site may link to a page, which only the reader sees, and do nothing else."""
        if method == "GET" and headers.get("sec-fetch-dest") == "document":
            return
        own = (self.settings.origin or f"http://{headers['host'].lower()}", None)
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if foreign or headers.get("origin") not in own:
            raise _Refused("Requests from other sites are refused.")

    def _reader(self, headers: Headers) -> str:
        if self.settings.proxy_secret:
            return self._vouched_for(headers)
        if any(name in headers for name in _FORWARDED):
            raise _Refused("Behind a proxy, this page needs NEXTPAPER_WEB_PROXY_SECRET.")
        if not self.settings.local_reader:
            raise _Refused(
                "This site is guarded by tokens, so its page is closed. Open it to a group with"
                " NEXTPAPER_WEB_PROXY_SECRET, or to this machine with NEXTPAPER_WEB_READER."
            )
        return self.settings.local_reader

    def _vouched_for(self, headers: Headers) -> str:
        secret = headers.get(SECRET_HEADER, "")
        if not hmac.compare_digest(secret.encode(), self.settings.proxy_secret.encode()):
            raise _Refused("This page is open only through its proxy.")
        # Of two names, one may be the visitor's own claim.
        names = headers.getlist(self.settings.user_header)
        if len(names) != 1 or not names[0]:
            raise _Refused(f"The proxy must name one reader in {self.settings.user_header}.")
        try:
            return names[0].encode("latin-1").decode()
        except UnicodeError:
            raise _Refused("The reader's name is not UTF-8.") from None
