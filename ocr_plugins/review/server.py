"""Serving the review application on the loopback interface."""

import logging
import signal
import socket
import threading
import webbrowser
from pathlib import Path

from waitress.server import create_server

from ocr_plugins.errors import OptionError
from ocr_plugins.review.application import LOOPBACK_ADDRESS, ReviewApplication
from ocr_plugins.review.result_index import ResultIndex

_DEFAULT_PORTS = range(20_000, 30_000)  # below the ephemeral ports
_THREAD_COUNT = 6


def serve_results(
    path: Path, port: int | None, opens_browser: bool, min_confidence: float, effort: float
) -> None:
    """Serve the results at `path` until SIGINT or SIGTERM. The parameters are `review`'s options."""
    index = ResultIndex(path)
    index.check_not_empty()
    application = ReviewApplication(index, min_confidence, effort)
    listener = _create_listener(port, index.id)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(application, sockets=[listener], threads=_THREAD_COUNT)
    origin = f"http://{LOOPBACK_ADDRESS}:{listener.getsockname()[1]}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print(f"Open {origin}/{application.token}/ and press Ctrl+C here to stop", flush=True)
        if opens_browser:
            url = f"{origin}/{application.launch_token}/"
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()  # returns on KeyboardInterrupt
    finally:
        application.cancel_learning()


def _create_listener(port: int | None, index_id: str) -> socket.socket:
    """Return a socket that listens on `port`.

    The default depends on `index_id`, so that a restarted server has the same origin, under which
    the browser stores unsaved edits.
    """
    default_port = _DEFAULT_PORTS[int(index_id, 16) % len(_DEFAULT_PORTS)]
    try:
        return socket.create_server((LOOPBACK_ADDRESS, default_port if port is None else port))
    except (OSError, OverflowError) as error:
        if port is not None:
            raise OptionError(f"cannot listen on --port {port}: {error}") from error
    return socket.create_server((LOOPBACK_ADDRESS, 0))
