"""`polytaste serve` and `polytaste keys`."""

from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from polytaste.cli import listing

Port = Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on.")]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="How many processes answer requests.")] = 1,
    worker: Annotated[bool, typer.Option(help="Also run a process for training jobs.")] = True,
) -> None:
    """Serve the API and the console."""
    import gc
    import logging

    # Imports make no garbage, and collecting during them only delays a restart.
    gc.disable()
    from polytaste import logs
    from polytaste.api import server
    from polytaste.api.service import Service
    from polytaste.services.training.worker import beside
    from polytaste.settings import Settings

    gc.freeze()
    gc.enable()
    settings = Settings()
    port = server.free_port(host, port)
    logs.configure()
    server.exit_on_sigterm()
    # Also with several workers: a bad setting gets one plain message here, before any of them starts.
    service = Service(settings)
    logging.getLogger(__name__).info("Starting. `polytaste keys` shows the keys that requests need.")
    with beside(settings) if worker else nullcontext(), suppress(KeyboardInterrupt):
        if workers == 1:
            server.run(service, host, port)
        else:
            service.close()
            server.run_workers(host, port, workers)


def keys(
    role: Annotated[
        str | None, typer.Argument(metavar="[api|admin]", help="Print only this key, for a script.")
    ] = None,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Replace the generated keys. Servers follow within a second.")
    ] = False,
) -> None:
    """Show the API key and the admin key, generating them if need be."""
    from polytaste.errors import InvalidInput, NotFound
    from polytaste.services.keys import ROLES, Keys

    if role not in (None, *ROLES):
        raise InvalidInput(f"The keys are 'api' and 'admin', not {role!r}.")
    with listing.store() as (database, settings):
        known = Keys(settings, database)
        if rotate:
            known.rotate()
    for each in ROLES:
        if role not in (None, each):
            continue
        key = known.reveal(each)
        if key is None:
            raise NotFound(
                f"The {each} key is not in {known.path(each)}, and the database holds only its hash. Run "
                "this where the key was generated, or make new keys with `polytaste keys --rotate`."
            )
        typer.echo(key if role else f"POLYTASTE_{each.upper()}_KEY={key}")
