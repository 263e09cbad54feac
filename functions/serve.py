"""Turns a function's name and its wake-ups into a target for functions-framework."""

import functools
import sys
from collections.abc import Callable, Mapping

import flask
import functions_framework

from functions import registry
from functions.core import edge
from functions.core.errors import SettingsError
from functions.core.model import Kind
from functions.core.service import Service
from functions.core.wake import Wake


def serve(function: str, wakes: Mapping[Kind, Wake]) -> Callable[[flask.Request], object]:
    @functools.cache
    def service() -> Service:
        settings = registry.load_settings()
        return Service(registry.load_concern(function, settings), settings, wakes)

    def target(request: flask.Request) -> flask.Response:
        return edge.answer(service(), request)

    # A source can hold several targets. The framework names its app after the one that it runs.
    if flask.has_app_context() and flask.current_app.name == function:
        try:
            edge.add_routes(flask.current_app, service())
        except SettingsError as error:
            sys.exit(f"opmedic: {error}")

    # Not @cloud_event, whose answer `OK` the broker takes for a failure.
    target.__name__ = function
    return functions_framework.http(target)
