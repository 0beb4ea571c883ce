import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, servers and held calls in SHELL."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(
        completer(click.get_current_context().find_root().command, {}, "holdgate", "_HOLDGATE_COMPLETE").source()
    )
