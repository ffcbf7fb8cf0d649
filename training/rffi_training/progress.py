"""Progress bars on standard error, shown only on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    if not console.is_terminal:
        return items
    return progress.track(items, description.replace("[", r"\["), total, console=console, transient=True)
