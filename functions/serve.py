"""Turns a function's declaration into a target for functions-framework."""

import functools
import sys
from collections.abc import Callable

import flask
import functions_framework

from functions.core.hosts import http
from functions.core.hosts.service import FunctionService
from functions.core.model.errors import SettingsError
from functions.core.model.function import Function
from functions.registry import load_installed_settings, load_rules


def serve(function: Function) -> Callable[[flask.Request], object]:
    @functools.cache
    def service() -> FunctionService:
        settings = load_installed_settings()
        return FunctionService(function, load_rules(settings, [function]), settings)

    def target(request: flask.Request) -> flask.Response:
        return http.answer(service(), request)

    # A source can hold several targets. The framework names its app after the one that it runs.
    if flask.has_app_context() and flask.current_app.name == function.target:
        try:
            http.add_routes(flask.current_app, service())
        except SettingsError as error:
            sys.exit(f"opmedic: {error}")

    # Not @cloud_event, whose answer `OK` the broker takes for a failure.
    target.__name__ = function.target
    return functions_framework.http(target)
