"""The `rffi` command: every module in `rffi.commands` adds its own."""

import importlib
import pkgutil
import sys

import typer

from rffi import commands
from rffi_radio.memory import reuse_freed_memory

app = typer.Typer(
    help="Authenticate radio transmitters by the flaws in their hardware.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def main() -> None:
    """Run the command; a fault in the user's input or surroundings is one line and exit status 1."""
    # httpx loads its own command line unless that fails, which takes a third of a client command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    reuse_freed_memory()
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
