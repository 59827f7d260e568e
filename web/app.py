"""The routes, and what every request and response goes through."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from flask import Flask, Response, request, send_file
from prometheus_client import CollectorRegistry, generate_latest
from werkzeug.exceptions import HTTPException, Unauthorized, UnsupportedMediaType

from bayesq.admin import overview, review
from bayesq.admin.metrics import ServiceCollector
from bayesq.admin.traffic import Traffic
from bayesq.model_store.storage.store import Store
from bayesq.producer import BayesqError, Client, ConfigError, Rejected
from bayesq.protocol.logs import log_failure
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import live_workers
from bayesq.web import trial
from bayesq.web.guard import Guard

_STATIC = Path(__file__).parent / "static"
_PLOTLY = str(files("plotly") / "package_data" / "plotly.min.js")
_PUBLIC = ("page", "static", "plotly", "healthz")  # without the token, these tell nothing
_ANSWER_SECONDS = 15
# Plotly adds an empty <style>, and fills it through the CSSOM. This is the empty text's hash.
# Its other <style> is for maps, and stays blocked.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Text(msgspec.Struct, forbid_unknown_fields=True):
    model: str
    text: str
    fields: dict[str, str] | None = None


class _Feedback(msgspec.Struct, forbid_unknown_fields=True):
    model: str
    label: str
    id: str | None = None
    text: str | None = None
    fields: dict[str, str] | None = None


def create_app(namespace: Namespace, guard: Guard, traffic: Traffic) -> Flask:
    app, store = Flask(__name__, static_folder=_STATIC), Store(namespace)
    registry = CollectorRegistry()
    registry.register(ServiceCollector(store))

    def client(model: str) -> Client:
        return Client(model=model, settings=namespace.settings, timeout=_ANSWER_SECONDS)

    @app.before_request
    def check() -> None:
        guard.check_sender(request)
        if request.endpoint not in _PUBLIC and not guard.admits(request):
            raise Unauthorized("send BAYESQ_TOKEN as `Authorization: Bearer ...`")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        if response.status_code == Unauthorized.code:
            response.headers["WWW-Authenticate"] = 'Bearer realm="bayesq"'
        return response

    @app.errorhandler(Exception)
    def fail(error: Exception) -> Response:
        status, code, message = _failure(error, namespace)
        return _json({"code": code, "error": message}, status)

    @app.get("/")
    def page() -> Response:
        # The page holds no data. Without the token, it is the form that asks for it.
        return Response(
            (_STATIC / "index.html").read_bytes(), 200 if guard.admits(request) else 401
        )

    @app.get("/plotly.js")
    def plotly() -> Response:
        return send_file(_PLOTLY, "text/javascript")

    @app.get("/healthz")
    def healthz() -> Response:
        try:
            with namespace.explaining_failures():
                workers = sum(worker.ready for worker in live_workers(namespace))
        except BayesqError:
            return _json({"status": "unavailable"}, 503)
        return _json({"status": "ok"} | ({"workers": workers} if guard.admits(request) else {}))

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), mimetype="text/plain; version=0.0.4")

    @app.get("/api/overview")
    def show_overview() -> Response:
        return _json(overview.look(store, traffic, request.args.get("model", "")))

    @app.get("/api/review")
    def show_review() -> Response:
        return _json(review.waiting(store, request.args["model"]))

    @app.post("/api/explain")
    def explain() -> Response:
        given = msgspec.json.decode(_body(), type=_Text)
        with client(given.model) as asked:
            return _json(trial.run(asked, given.text, given.fields))

    @app.post("/api/feedback")
    def feedback() -> Response:
        given = msgspec.json.decode(_body(), type=_Feedback)
        with client(given.model) as taught:
            return _json(
                taught.feedback(
                    given.label, text=given.text, id=given.id, fields=given.fields, source="console"
                )
            )

    return app


def _body() -> bytes:
    # No form can send this type, and another origin's script would have to ask first.
    if request.mimetype != "application/json":
        raise UnsupportedMediaType("send `Content-Type: application/json`")
    return request.get_data()


def _json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def _failure(error: Exception, namespace: Namespace) -> tuple[int, str, str]:
    """A status, a stable code and a message."""
    match error:
        case HTTPException():
            return error.code or 500, error.name.lower().replace(" ", "_"), error.description or ""
        case Rejected():
            return 422, error.code, str(error)
        case ConfigError() | msgspec.DecodeError():
            return 400, "bad_request", str(error)
        case UnicodeDecodeError():
            return 400, "bad_request", "the body is not valid UTF-8"
        case BayesqError():
            return 503, "unavailable", str(error)
    if failure := namespace.explain(error):
        return 503, "no_redis", str(failure)
    log_failure(f"serving {request.endpoint}", error)
    return 500, "internal", "the server failed on this request: its log has the details"
