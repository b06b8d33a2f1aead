"""The WSGI application. Routes import the imaging libraries lazily, so that the list opens fast."""

import mimetypes
import secrets
import threading
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec
from flask import Flask, Response, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from ocr_plugins.errors import OcrError, OutputError
from ocr_plugins.review.edits import ConflictError, parse_edit
from ocr_plugins.review.result_index import ResultIndex

if TYPE_CHECKING:
    from ocr_plugins.review.learning import LearningJob
    from ocr_plugins.review.pages import PageEditor

LOOPBACK_ADDRESS = "127.0.0.1"
_MAX_REQUEST_BYTES = 1 << 20
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ReviewApplication(Flask):
    """Serves the results of `index` under the path `/TOKEN/`.

    The token is in the path because browsers send a cookie to every port of a host.

    Args:
        index: The results.
        min_confidence: Words with a lower confidence are marked.
        effort: Scales the number of fine-tuning steps.
    """

    def __init__(self, index: ResultIndex, min_confidence: float, effort: float) -> None:
        self.token = secrets.token_urlsafe(24)
        # The browser's command line is visible to other users, so its token works only once.
        self.launch_token: str | None = secrets.token_urlsafe(24)
        super().__init__(
            __name__, "/<token>/static", static_folder=Path(__file__).with_name("static")
        )
        mimetypes.add_type("text/javascript", ".js")  # the Windows registry may give another
        self._index, self._min_confidence, self._effort = index, min_confidence, effort
        self._learning_job: LearningJob | None = None
        self._editor: PageEditor | None = None
        self._state_lock = threading.Lock()
        self.config["TRUSTED_HOSTS"] = [LOOPBACK_ADDRESS, "localhost"]
        self.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
        self.before_request(self._check_token)
        self.after_request(_add_response_headers)
        for error_class in (HTTPException, OcrError, OSError, msgspec.DecodeError):
            self.register_error_handler(error_class, _describe_error)
        page_route = "api/files/<file_id>/pages/<int:page_number>"
        for method, route, handler in (
            ("GET", "", self._get_document),
            ("GET", "api/files", self._list_files),
            ("GET", page_route, self._get_page),
            ("POST", page_route, self._edit_page),
            ("GET", f"{page_route}/image", self._get_image),
            ("GET", "api/formats", self._list_formats),
            ("GET", "api/export/<format>", self._export_results),
            ("GET", "api/learning", self._get_learning_status),
            ("POST", "api/learning", self._start_learning),
            ("DELETE", "api/learning", self.cancel_learning),
        ):
            self.add_url_rule(f"/<token>/{route}", view_func=handler, methods=[method])

    def cancel_learning(self) -> dict[str, Any]:
        """Stop any running fine-tuning, and return its status."""
        if self._learning_job:
            self._learning_job.cancel()
        return self._get_learning_status()

    def _check_token(self) -> ResponseReturnValue | None:
        if request.routing_exception:
            raise request.routing_exception
        token = (request.view_args or {}).pop("token").encode(errors="replace")
        with self._state_lock:
            if self.launch_token and secrets.compare_digest(token, self.launch_token.encode()):
                self.launch_token = None
                return redirect(f"/{self.token}/")
        if not secrets.compare_digest(token, self.token.encode()):
            abort(403, "the token is not valid; open the address that `ocr-plugins review` printed")
        return None

    def _get_document(self) -> Response:
        return self.send_static_file("index.html")

    def _list_files(self) -> dict[str, Any]:
        return self._index.scan() | {
            "id": self._index.id,
            "name": self._index.directory.name,
            "min_confidence": self._min_confidence,
        }

    def _get_page(self, file_id: str, page_number: int) -> dict[str, Any]:
        from ocr_plugins.review.pages import describe_page
        from ocr_plugins.review.storage import load_page

        return describe_page(load_page(self._index.get_path(file_id), page_number)[1])

    def _edit_page(self, file_id: str, page_number: int) -> dict[str, Any]:
        from ocr_plugins.review.pages import PageEditor

        with self._state_lock:
            editor = self._editor = self._editor or PageEditor()
        return editor.save_edit(
            self._index.get_path(file_id), page_number, parse_edit(request.get_data())
        )

    def _get_image(self, file_id: str, page_number: int) -> Response:
        from ocr_plugins.review.pages import encode_page_image

        data = encode_page_image(self._index.get_path(file_id), page_number)
        return Response(data, mimetype="image/jpeg")

    def _list_formats(self) -> list[str]:
        from ocr_plugins.formats import WRITERS

        return list(WRITERS)

    def _export_results(self, format: str) -> Response:
        from ocr_plugins.review.export import export_results

        file_ids = request.args.getlist("file") or self._index.paths
        paths = list(map(self._index.get_path, file_ids))
        file, name = export_results(paths, self._index.directory, format)
        response = send_file(file, "application/octet-stream")
        response.headers["X-File-Name"] = quote(name)
        return response

    def _get_learning_status(self) -> dict[str, Any]:
        return asdict(self._learning_job.status) if self._learning_job else {"state": "idle"}

    def _start_learning(self) -> dict[str, Any]:
        from ocr_plugins.review.learning import LearningJob

        with self._state_lock:
            if self._get_learning_status()["state"] != "running":
                paths = list(self._index.paths.values())
                self._learning_job = LearningJob(paths, self._index.directory, self._effort)
        return self._get_learning_status()


def _add_response_headers(response: Response) -> Response:
    response.headers.update(_RESPONSE_HEADERS)
    return response


def _describe_error(error: Exception) -> Response:
    """Return `error` as plain text. The browser retries an edit after a status of 500."""
    message, status = str(error), 400
    if isinstance(error, HTTPException):
        message, status = error.description or error.name, error.code or 500
    elif isinstance(error, ConflictError):
        status = 409
    elif isinstance(error, OutputError | OSError):
        status = 500
    return Response(message.encode(errors="backslashreplace"), status, mimetype="text/plain")
