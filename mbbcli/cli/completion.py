"""The DATA argument, and what Tab offers for it."""

from glob import escape
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from mbbcli.data.catalog import names_starting


class Data(click.types.StringParamType):
    """A catalog name, a file, or - for standard input. The command gets it as typed."""

    name = "data"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = names_starting(incomplete)
        if not names:
            return [CompletionItem(incomplete, type="file")]
        # The shell's own file completion would replace the names, so the files are listed here.
        files = sorted(file.name for file in Path().glob(f"{escape(incomplete)}*"))
        return [CompletionItem(name) for name in names + files]


DATA = Data()
