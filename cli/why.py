import click


@click.command()
def why() -> None:
    raise NotImplementedError
