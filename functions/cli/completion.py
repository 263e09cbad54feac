"""What the shell offers on Tab. Nothing here asks a cluster."""

import shlex
from collections.abc import Callable, Collection

import click
from click.shell_completion import CompletionItem

from functions.core.kube.connection import context_names
from functions.core.model.errors import OpmedicError


def files(_context: click.Context, _option: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def contexts(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    try:
        names = context_names(context.params.get("kubeconfig") or "")
    except OpmedicError:
        return []
    return among(names)(context, option, typed)


def among(names: Collection[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    # The shell puts a choice on the command line as it is, so one with a `$` or a `;` is left out.
    plain = [each for each in names if shlex.quote(each) == each]
    return lambda _context, _option, typed: [each for each in plain if each.startswith(typed)]
