import click

from holdgate.service.front.hook import CLIENTS, USUAL_TIMEOUT, answer_event


@click.command()
@click.argument("client", type=click.Choice(CLIENTS))
@click.option(
    "--timeout", type=click.FloatRange(min=0), default=USUAL_TIMEOUT, help="The hook's time limit, in seconds."
)
@click.option("--managed-settings", is_flag=True, help="Print the client's managed settings that enforce this hook.")
@click.pass_context
def hook(context: click.Context, client: str, timeout: float, managed_settings: bool) -> None:
    """Decide one use of a coding agent's own shell, editor or fetcher.

    The agent runs this command before each use, and gives it the event on standard input. `holdgate init --hooks` sets
    that up.
    """
    if not managed_settings:
        answer_event(client, context.meta.get("config"), timeout)
        return
    from holdgate.admin.hooks import managed_settings_for

    path, text = managed_settings_for(client, context.meta.get("config"))
    click.echo(text, nl=False)
    click.echo(f"Merge this into {path}, which only an administrator should be able to change.", err=True)
