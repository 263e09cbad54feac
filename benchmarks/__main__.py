"""`python -m benchmarks`."""

import click

from benchmarks import events
from benchmarks.figures import Row, markdown
from benchmarks.lab import installed

BESIDE_PEERS = {
    "healthy-event": events.healthy_event,
    "repair": events.repair,
    "cold-start": events.cold_start,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BESIDE_PEERS)))
@click.option("--quick", is_flag=True, help="Run a small version of each.")
def main(names: tuple[str, ...], quick: bool) -> None:
    """Run the named benchmarks, or all, and print a Markdown table."""
    rows: list[Row] = []
    with installed(audit=False) as lab:
        for name in names or BESIDE_PEERS:
            rows += BESIDE_PEERS[name](lab, quick)
    click.echo(markdown(rows))


if __name__ == "__main__":
    main()
