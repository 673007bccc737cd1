"""The entry point."""

import io
import logging
import os
import sys

import typer

from nextpaper.cli import (
    backup,
    curating,
    digest,
    harvest,
    learning,
    libraries,
    loading,
    reading,
    serving,
)
from nextpaper.cli.shell import site_options
from nextpaper.cli.tally import say
from nextpaper.errors import NextpaperError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Help in boxes takes half as long again.
)
app.callback()(site_options)
for commands in serving, loading, libraries, reading, digest, curating, learning, backup:
    app.add_typer(commands.app)
app.add_typer(harvest.app, name="harvest")


def main() -> None:
    logging.basicConfig(format="%(levelname)s %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app()
    except (NextpaperError, OSError) as error:
        say(f"nextpaper: {error}")
        sys.exit(1)
    except UnicodeError:
        say("nextpaper: an argument or a file is not valid UTF-8")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("NEXTPAPER_TRACEBACK"):
            raise
        say(f"nextpaper: internal error: {error!r} (NEXTPAPER_TRACEBACK=1 shows where)")
        sys.exit(70)
