"""Over HTTP: answers that Knative's broker accepts, and retries only where they help."""

import time

import flask
from prometheus_client import CONTENT_TYPE_LATEST
from werkzeug.exceptions import HTTPException

from functions.core.hosts import cloud_events, gunicorn_worker
from functions.core.hosts.service import FunctionService, RunReport
from functions.core.hosts.status import status_of
from functions.core.model.errors import Bug
from functions.core.reporting.telemetry import Telemetry

MAX_BODY_BYTES = 4 * 2**20
_MAX_DRAINED_BYTES = 64 * 2**20
_MAX_ERROR_BYTES = 480  # a larger one can crash Knative's dispatcher


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def add_routes(app: flask.Flask, service: FunctionService) -> None:
    gunicorn_worker.install()
    app.add_url_rule("/healthz", "healthz", health)
    add_metrics_route(app, service.telemetry)


def health() -> flask.Response:
    """It leaves the API server out: restarting a function would not bring that back."""
    if gunicorn_worker.Worker.is_hung():
        return error_response(503, "a request has hung")
    return flask.Response("ok\n", mimetype="text/plain")


def add_metrics_route(app: flask.Flask, telemetry: Telemetry) -> None:
    def metrics() -> flask.Response:
        return flask.Response(telemetry.metrics(), content_type=CONTENT_TYPE_LATEST)

    app.add_url_rule("/metrics", "metrics", metrics)


def answer(service: FunctionService, request: flask.Request) -> flask.Response:
    started, trigger = time.perf_counter(), "event"
    try:
        event = cloud_events.parse(request.headers, read_body(request), service.triggers.by_kind)  # type: ignore[arg-type]
        with gunicorn_worker.Worker.turn_of(request.environ):
            if isinstance(event, cloud_events.Tick):
                trigger = "sweep"
                report = service.on_tick()
            else:
                report = service.on_change(event) if event else RunReport()
        response = _response(service, report)
    except (Refused, cloud_events.Malformed) as refusal:
        service.telemetry.log("warning", f"refused a request: {refusal}")
        response = error_response(
            refusal.code if isinstance(refusal, Refused) else 400, str(refusal)
        )
    except Exception as crash:  # the framework would send and log its text
        message = str(Bug.of(crash))
        service.telemetry.log("error", message)
        response = error_response(500, message)
    service.telemetry.request(trigger, response.status_code, time.perf_counter() - started)
    return response


def read_body(request: flask.Request, limit: int = MAX_BODY_BYTES) -> bytes:
    body = b""
    try:
        while len(body) <= limit and (part := request.stream.read(2**16)):
            body += part
        if len(body) > limit:
            # A sender that is cut off sees a network error, and would send it all again.
            for _ in range(_MAX_DRAINED_BYTES // 2**16):
                if not request.stream.read(2**16):
                    break
            raise Refused(413, f"the body is over {limit // 2**20} MiB")
    except (HTTPException, OSError):
        raise Refused(400, "the body was cut off") from None
    if request.method != "POST":
        raise Refused(405, "no CloudEvent: send one with POST")
    return body


def _response(service: FunctionService, report: RunReport) -> flask.Response:
    code, error = status_of(report)
    if report.repairs:
        headers, body = cloud_events.reply(service.target, report.repairs)
        return flask.Response(body, code, headers)
    return error_response(code, str(error)) if error else flask.Response(status=code)


def error_response(code: int, message: str) -> flask.Response:
    body = message.encode(errors="replace")[:_MAX_ERROR_BYTES].decode(errors="ignore").encode()
    # As a stream, or the framework would first read the rest of the request into memory.
    headers = {"Content-Length": str(len(body) + 1)}
    return flask.Response(iter([body, b"\n"]), code, headers, mimetype="text/plain")
