"""Who may use the explorer, and what its pages may load."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

MAX_UPLOAD_BYTES = 16 << 30
RESPONSE_HEADERS = {
    # The viewer and the case view are shared with self-contained pages, so their scripts are inline.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


@dataclass(frozen=True)
class AccessControl:
    """Middleware that admits only requests to this host, from its own pages, that carry the token."""

    token: str
    port: int

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._refuse_request(request) or await call_next(request)
        if self._is_token(request.query_params.get("token")) and response.status_code != 403:
            response.set_cookie(self._cookie_name, self.token, httponly=True, samesite="strict")
        response.headers.update(RESPONSE_HEADERS)
        return response

    @property
    def _cookie_name(self) -> str:
        return f"digenic-db-{self.port}"  # Browsers do not separate cookies by port.

    def _is_token(self, candidate: str | None) -> bool:
        return secrets.compare_digest((candidate or "").encode(), self.token.encode())

    def _refuse_request(self, request: Request) -> Response | None:
        host = request.headers.get("Host")
        port_suffix = "" if self.port == 80 else f":{self.port}"
        if host not in (f"127.0.0.1{port_suffix}", f"localhost{port_suffix}"):
            return PlainTextResponse("The Host header does not name this server.", 403)
        # Another port of this machine is the same site, so its pages would be sent the cookie.
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site")
        has_query_token = self._is_token(request.query_params.get("token"))
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}" or (
            is_foreign and not has_query_token
        ):
            return PlainTextResponse("Requests from another origin are refused.", 403)
        if not (has_query_token or self._is_token(request.cookies.get(self._cookie_name))):
            return PlainTextResponse("Open the address that `digenic-db serve` printed, with its token.", 403)
        if "Transfer-Encoding" in request.headers:
            return PlainTextResponse("A request body needs a Content-Length.", 411)
        if int(request.headers.get("Content-Length", 0)) > MAX_UPLOAD_BYTES:
            return PlainTextResponse(f"The upload is over the limit of {MAX_UPLOAD_BYTES >> 30} GB.", 413)
        return None
