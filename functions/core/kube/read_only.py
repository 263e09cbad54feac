"""A connection that sends the cluster no write, for a dry run from someone's laptop."""

from typing import Any

from functions.core.kube.connection import Connection, Response
from functions.core.model.errors import Forbidden


class ReadOnlyConnection(Connection):
    def send(self, method: str, *request: Any, **options: Any) -> Response:
        if method != "GET":
            raise Forbidden("this dry run sends no write")
        return super().send(method, *request, **options)
