"""The `rffi` command: every module in `rffi.commands` adds its own."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from rffi import commands
from rffi.output import worded
from rffi_radio.memory import reuse_freed_memory

app = typer.Typer(
    help="Authenticate radio transmitters by the flaws in their hardware.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("rffi"))
        raise typer.Exit


@app.callback()
def _flags(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    """Run the command; a fault in the user's input or surroundings is one line and exit status 1."""
    # httpx loads its own command line unless that fails, which takes a third of a client command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    reuse_freed_memory()
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {worded(error)}")
