"""The function that wakes on announcements."""

import atexit
import functools
import sys
import time

import flask
import functions_framework

from functions.core.hosts import cloud_events, gunicorn_worker, http
from functions.core.kube.connection import Connection
from functions.core.model.announcements import Announced
from functions.core.model.errors import Bug, SettingsError
from functions.core.records.told import NOTIFY
from functions.finding_changed.notifier import Notifier
from functions.registry import load_settings

MAX_BODY_BYTES = 2**20


@functools.cache
def _notifier() -> Notifier:
    notifier = Notifier(load_settings(), Connection())
    atexit.register(notifier.close)
    return notifier


@functions_framework.http
def notify(request: flask.Request) -> flask.Response:
    started, notifier = time.perf_counter(), _notifier()
    try:
        event = cloud_events.envelope(request.headers, http.read_body(request, MAX_BODY_BYTES))  # type: ignore[arg-type]
        if event["type"] in list(Announced):
            notifier.hint()
        response = flask.Response(status=204)
    except (http.Refused, cloud_events.Malformed) as refusal:
        notifier.telemetry.log("warning", f"refused a request: {refusal}")
        code = refusal.code if isinstance(refusal, http.Refused) else 400
        response = http.error_response(code, str(refusal))
    except Exception as crash:  # the framework would send and log its text
        notifier.telemetry.log("error", str(Bug.of(crash)))
        response = http.error_response(500, str(Bug.of(crash)))
    notifier.telemetry.request("event", response.status_code, time.perf_counter() - started)
    return response


def _health() -> flask.Response:
    _notifier().start()  # here, since the worker is forked after this module is loaded
    return flask.Response("ok\n", mimetype="text/plain")


if flask.has_app_context() and flask.current_app.name == NOTIFY:
    try:
        http.add_metrics_route(flask.current_app, _notifier().telemetry)
    except SettingsError as error:
        sys.exit(f"opmedic: {error}")
    gunicorn_worker.install()
    flask.current_app.add_url_rule("/healthz", "healthz", _health)
