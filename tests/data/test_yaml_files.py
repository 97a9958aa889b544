import pytest
from pydantic import BaseModel

from mbbcli.data.yaml_files import read_yaml
from mbbcli.errors import MbbError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


class Item(BaseModel, extra="forbid"):
    name: str = ""
    size: float


class Box(BaseModel, extra="forbid"):
    items: list[Item]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "f.yaml").write_text(text, encoding=encoding)
    return read_yaml(tmp_path / "f.yaml", Box)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_model_decides_what_a_value_means(tmp_path, encoding):
    box = read(tmp_path, "items: [&a {name: no, size: 1e-5}, {<<: *a, size: 010}]", encoding)
    assert [(item.name, item.size) for item in box.items] == [("no", 1e-5), ("no", 10)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("items:\n- size: 1\n- sise: 2", "line 3 .* Did you mean 'size'"),
        ("items:\n- name: x", "line 2 .* 'size' is missing"),
        ("items: []\nitems: []", "line 2: the key 'items' is repeated"),
        ("items: [\n", "line 2"),
        ("[a]: 1", "expected a name"),
        ("items: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
        ("items: &a [*a]", "holds itself"),
        ("\0", "not YAML text"),
        pytest.param(BOMB, "fewer aliases", id="aliases"),
        pytest.param("#" * 2_000_001, "the limit", id="size"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(MbbError, match=message):
        read(tmp_path, text)
