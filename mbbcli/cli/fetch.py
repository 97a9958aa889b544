"""`mbb fetch`."""

from collections.abc import Iterable
from typing import Any

import click

from mbbcli.cli import for_people, terminal_width
from mbbcli.cli.options import format_option
from mbbcli.data.catalog import Entry, FetchError, catalog, named, names_starting
from mbbcli.data.catalog.download import fetch_files, place
from mbbcli.errors import MbbError
from mbbcli.report.tables import printable, show_json


@click.command()
@click.argument(
    "names",
    nargs=-1,
    metavar="[NAME]...",
    shell_complete=lambda ctx, param, typed: names_starting(typed),
)
@click.option("--all", "everything", is_flag=True, help="Fetch every set in the catalog.")
@click.option("--list", "listing", is_flag=True, help="List the catalog, and fetch nothing.")
@click.option(
    "--mirror",
    metavar="URL|DIR",
    help="Take files from here in place of UCI's site. MBB_MIRROR does so for every command.",
)
@format_option("table", "json")
def fetch(
    names: tuple[str, ...], everything: bool, listing: bool, mirror: str | None, output_format: str
) -> None:
    """Make data sets ready, and say what and where they are.

    Every file is checked against its pinned hash. The paper's four sets need no network; the
    others are downloaded once, into a cache that MBB_DATA_DIR can move.
    """
    if [bool(names), everything, listing].count(True) != 1:
        raise click.UsageError("Give one of: names of data sets, --all, or --list.")
    entries = [named(name) for name in dict.fromkeys(map(str.lower, names or catalog()))]
    failed = [] if listing else [entry for entry in entries if not _fetched(entry, mirror)]
    entries = [entry for entry in entries if entry not in failed]
    if output_format == "json":
        show_json({"datasets": [_json(entry) for entry in entries]})
    elif listing:
        click.echo(_listing(entries))
    elif entries:
        click.echo("\n\n".join(map(_description, entries)))
    if failed:
        raise MbbError(f"Not fetched: {', '.join(entry.name for entry in failed)}.")


def _fetched(entry: Entry, mirror: str | None) -> bool:
    try:
        fetch_files(entry, mirror)
    except FetchError as error:
        if error.hits_every_file:
            raise
        click.echo(for_people(str(error), terminal_width()), err=True)
        return False
    return True


def _state(entry: Entry) -> str:
    if entry.mixture:
        return "generated"
    if all(file.shipped for file in entry.files):
        return "shipped"
    return "cached" if all(place(file).exists() for file in entry.files) else "remote"


def _json(entry: Entry) -> dict[str, Any]:
    keys = ("name", "summary", "rows", "features", "classes", "credit", "doi")
    files = [{"path": str(place(file)), "sha256": file.sha256} for file in entry.files]
    return {key: getattr(entry, key) for key in keys} | {"state": _state(entry), "files": files}


def _listing(entries: Iterable[Entry]) -> str:
    # Laid out here, as importing rich would add half to the time of this command.
    line = "{name:13} {rows:>7} {features:>8} {classes:>7}  {state:9}  {summary}".format
    header = {key: key for key in ("name", "rows", "features", "classes", "state", "summary")}
    return "\n".join(line(**row) for row in [header, *map(_json, entries)])


def _description(entry: Entry) -> str:
    lines = [
        f"{entry.name}: {entry.summary}",
        f"  size    rows {entry.rows:,}, features {entry.features}, classes {entry.classes}",
    ]
    if entry.mixture:
        lines.append("  source  generated afresh for each split, with a known Bayes error")
    else:
        lines.append(f"  credit  {entry.credit}")
        lines.append(f"  source  UCI, doi:{entry.doi}, CC BY 4.0; {_state(entry)}, hash verified")
        lines += [f"  file    {place(file)}" for file in entry.files]
    return "\n".join(map(printable, lines))
