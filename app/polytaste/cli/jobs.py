"""`polytaste jobs`."""

from typing import Annotated

import typer

from polytaste.cli.listing import AsJson, moment, print_json, print_table, store

app = typer.Typer(name="jobs", help="List and cancel training jobs.", no_args_is_help=True)


@app.command("list")
def list_jobs(limit: Annotated[int, typer.Option(min=1)] = 20, as_json: AsJson = False) -> None:
    """List the latest jobs, newest first."""
    from polytaste.store import jobs

    with store() as (database, _):
        latest = jobs.recent(database, limit)
    if as_json:
        print_json(latest)
        return
    rows = (
        (
            job.id,
            job.model,
            moment(job.created) + " (scheduled)" * job.scheduled,
            job.status + f" {job.progress:.0%}" * (job.status == "running"),
            job.version,
            job.error or job.note or job.stage,
        )
        for job in latest
    )
    print_table(("Job", "Model", "Queued", "Status", "Version", "Detail"), rows)


@app.command()
def cancel(job_id: str) -> None:
    """Cancel a queued or running job."""
    from polytaste.store import jobs

    with store() as (database, _):
        jobs.cancel(database, job_id)
    typer.echo(f"Job {job_id} is cancelled.")
