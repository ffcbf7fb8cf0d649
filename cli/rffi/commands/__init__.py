"""One module per command or command group, each with a typer `app`."""
