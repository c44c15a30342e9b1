"""`polytaste demo`."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from polytaste.cli.serve import Port
from polytaste.cli.train import progress_bar

_HOST = "127.0.0.1"

_READY = """
Polytaste is ready. The films, viewers and orders are synthetic, and go when you stop it with Ctrl+C.

  Console    {url}/
  API docs   {url}/docs
  Try        curl '{url}/v1/users/1/recommendations?n=5&lambda=0.5'
  With rules curl -G '{url}/v1/users/1/recommendations?n=5&cap=studio:2&fields=price&fields=studio' \\
               --data-urlencode 'filter=in_stock AND price < 5 AND user.country IN countries'

Reads need no key here. To upload, train or roll back, paste the admin key into the console:

  Admin key  {key}
"""


def demo(port: Port = 8000) -> None:
    """Generate data, train on it and serve it, in a temporary folder."""
    import logging
    import multiprocessing

    # Compiling takes longer than training here, and keeps to one core. This half of it goes to another.
    multiprocessing.get_context("spawn").Process(target=_compile_rerankers, daemon=True).start()

    from polytaste import logs
    from polytaste.api import server
    from polytaste.api.service import Service
    from polytaste.services import synthetic
    from polytaste.services.training import building, worker
    from polytaste.settings import Settings

    port = server.free_port(_HOST, port)
    logs.configure(logging.WARNING)
    server.exit_on_sigterm()
    with TemporaryDirectory(prefix="polytaste-demo-") as home, suppress(KeyboardInterrupt):
        # Of the environment only the keys are taken, so the user's own database and files are out of reach.
        given = Settings()
        settings = Settings.model_construct(
            home=Path(home), api_key=given.api_key, admin_key=given.admin_key, access_log=False
        )
        service = Service(settings, open_reads=True)
        typer.echo("Generating synthetic ratings and orders...")
        synthetic.store(service.database, shop=True)
        typer.echo("Training (the first run also compiles the numerical code)...")
        with progress_bar() as progress:
            # A viewer takes their films in a random order, so there is no sequence to learn.
            building.train_now(settings, params={"sequence": False}, progress=progress)
        key = "the value of POLYTASTE_ADMIN_KEY" if given.admin_key else service.keys.reveal("admin")
        with worker.beside(settings):
            server.run(
                service, _HOST, port, lambda: typer.echo(_READY.format(url=f"http://{_HOST}:{port}", key=key))
            )


def _compile_rerankers() -> None:
    """Fill numba's cache on disk, where training finds them when it comes to compare the algorithms."""
    with suppress(KeyboardInterrupt):
        from polytaste_models.warmup import compile_rerankers

        compile_rerankers()
