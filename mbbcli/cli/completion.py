"""What Tab offers for DATA."""

from glob import escape
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from mbbcli.data.catalog import catalog


def complete_data(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [name for name in catalog() if name.startswith(typed.lower())]
    if not names:
        return [CompletionItem(typed, type="file")]
    # The shell's own file completion would replace the names, so the files are listed here.
    files = sorted(file.name for file in Path().glob(f"{escape(typed)}*"))
    return [CompletionItem(name) for name in names + files]
