import click
import pytest
from click.shell_completion import ShellComplete

from mbbcli.cli import main


def commands_taking_data(group=main, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands_taking_data(command, (*words, name))
        arguments = [param for param in command.params if isinstance(param, click.Argument)]
        for before, argument in enumerate(arguments):
            if "DATA" in argument.human_readable_name:
                yield [*words, name, *["model.npz"] * before]


def offered(words, typed):
    return [item.value for item in ShellComplete(main, {}, "mbb", "").get_completions(words, typed)]


@pytest.mark.parametrize("words", list(commands_taking_data()), ids=" ".join)
def test_tab_offers_catalog_names_and_files_wherever_data_goes(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "germs.csv").touch()
    assert sorted(offered(words, "germ")) == ["german", "german-raw", "germs.csv"]


def test_tab_offers_only_catalog_names_to_fetch():
    assert sorted(offered(["fetch"], "Germ")) == ["german", "german-raw"]
