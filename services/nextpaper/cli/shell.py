"""What all commands share: where they connect, and how they print.

Heavy modules are imported inside functions, here and in the commands, so that `--help` is quick.
"""

import asyncio
import functools
import inspect
import json
import os
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from nextpaper.api import Site

if TYPE_CHECKING:
    from rich.progress import Progress

    from nextpaper.settings import Settings

User = Annotated[str, typer.Option("--user", help="The reader.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Count = Annotated[int, typer.Option("-n", min=1, help="How many papers.")]
Data = Annotated[Path | None, typer.Option("--data", help="The data folder.")]
Server = Annotated[
    str | None, typer.Option("--server", metavar="HOST:PORT", help="Use a running gateway.")
]
DEFAULT_USER = "me"

# Papers' and readers' text must never be read as rich's markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)

_options: dict[str, Any] = {}

Command = Callable[..., Coroutine[Any, Any, None]]


def site_options(data: Data = None, server: Server = None) -> None:
    """Recommends research papers: ingest or harvest a corpus, import your library, recommend."""
    _options.update({name: v for name, v in (("data", data), ("server", server)) if v})


def command(
    app: typer.Typer, name: str | None = None, bulk: bool = False
) -> Callable[[Command], Command]:
    """Registers a coroutine as a command that also takes --data and --server.

    Unless it does `bulk` arithmetic, that runs on one thread: a request's arrays are small, and
    the libraries' thread pools, spinning against each other, make it several times slower.
    """

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def run(data: Path | None, server: str | None, **arguments: Any) -> None:
            site_options(data, server)
            if not bulk:
                os.environ.setdefault("OMP_NUM_THREADS", "1")
            asyncio.run(function(**arguments))

        parameters = [inspect.signature(f).parameters.values() for f in (function, site_options)]
        run.__signature__ = inspect.Signature([*parameters[0], *parameters[1]])  # type: ignore[attr-defined]
        run.__annotations__ = function.__annotations__ | site_options.__annotations__
        app.command(name, short_help=(function.__doc__ or "").partition("\n")[0])(run)
        return function

    return register


def settings(**overrides: Any) -> "Settings":
    from nextpaper.settings import Settings

    return Settings.read(**_options | overrides)


def connect() -> AbstractAsyncContextManager[Site]:
    from nextpaper.wiring import open_site

    return open_site(settings())


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))


def progress(wanted: bool = True) -> "Progress":
    from nextpaper.cli.bars import Bars

    return Bars(err, wanted)
