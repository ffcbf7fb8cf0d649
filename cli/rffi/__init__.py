"""The rffi command and Python client."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rffi.client import Client, ServiceError, ServiceUnavailable

__all__ = ["Client", "ServiceError", "ServiceUnavailable"]


def __getattr__(name: str) -> object:
    """Import the client on first use, so that commands which need no service start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'rffi' has no attribute {name!r}")
    from rffi import client

    return getattr(client, name)
