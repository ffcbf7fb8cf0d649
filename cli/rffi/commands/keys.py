"""`rffi keys`: works in the data folder, whether or not the service is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rffi.options import AsJson, DataDir
from rffi.output import print_json, print_table, say

if TYPE_CHECKING:
    from sqlalchemy import Connection

app = typer.Typer(name="keys", help="Make, list and revoke API keys.", no_args_is_help=True)


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Connection"]:
    from rffi_service.admin import data_folder as admin
    from rffi_service.config import Config

    with admin.opened(Config.load(data_dir=data_dir), create=False) as (database, _), database.write() as connection:
        yield connection


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it, as events will show")],
    scope: Annotated[list[str], typer.Option(help="identify, enroll, read, addresses or admin")] = ["identify"],  # noqa: B006
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    from pydantic import ValidationError

    from rffi_service.admin.data_folder import COMMAND_LINE
    from rffi_service.database import keys
    from rffi_service.http.problems import Problem

    try:
        request = keys.KeyRequest.model_validate({"name": name, "scopes": scope})
    except ValidationError as error:
        raise Problem.invalid(error) from None
    with _transaction(data_dir) as connection:
        made = keys.create_key(connection, COMMAND_LINE, request)
    if as_json:
        print_json(made.model_dump(mode="json"))
    else:
        say(made.key)


@app.command("list")
def list_keys(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the stored keys, without their secrets."""
    from rffi_service.database import keys

    with _transaction(data_dir) as connection:
        found = keys.list_keys(connection)
    if as_json:
        print_json(keys.Keys(keys=found).model_dump(mode="json"))
        return
    rows = [(k.key_id, k.name, " ".join(k.scopes), k.created.date(), k.revoked and k.revoked.date()) for k in found]
    print_table(("id", "name", "scopes", "created", "revoked"), rows)


@app.command()
def revoke(key: Annotated[str, typer.Argument(help="The key's id, or its name")], data_dir: DataDir = None) -> None:
    """Revoke a key for good."""
    from rffi_service.admin.data_folder import COMMAND_LINE
    from rffi_service.database import keys

    with _transaction(data_dir) as connection:
        named = [held.key_id for held in keys.list_keys(connection) if held.name == key and not held.revoked]
        if len(named) > 1:
            raise ValueError(f"several keys are named {key}; pass one id: {', '.join(named)}")
        keys.revoke_key(connection, COMMAND_LINE, named[0] if named else key)
    say(f"revoked {key}")
