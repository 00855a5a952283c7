"""Running the explorer on the loopback interface."""

import secrets
import socket
import webbrowser

from digenic_db.database import Database
from digenic_db.errors import InputError, import_optional

LOOPBACK_ADDRESS = "127.0.0.1"
SHUTDOWN_TIMEOUT_SECONDS = 2


def serve(db: Database, *, port: int, open_browser: bool = True) -> None:
    """Serve the explorer until the process is interrupted. It prints its address, which holds the token.

    `port` 0 picks a free port.
    """
    uvicorn = import_optional("uvicorn", extra="web")
    for module in ("fastapi", "python_multipart"):
        import_optional(module, extra="web")
    from digenic_db.web.app import create_app

    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on `port` {port}: {error}. Port 0 picks a free one.") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or each response waits 40 ms.
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(32)
        app = create_app(db, token, port)
        address = f"http://{LOOPBACK_ADDRESS}:{port}/?token={token}"
        print(
            f"The explorer is at {address}\nOnly this machine can reach it. Press Ctrl-C to stop.", flush=True
        )
        if open_browser:
            webbrowser.open(address)
        # Without an access log, as addresses name genes and the token.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        uvicorn.Server(config).run([listener])
