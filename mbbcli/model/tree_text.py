"""A check of LightGBM's model text, on which the library itself would crash or hang."""

import re

import numpy as np
from numpy.typing import NDArray

REAL = r"-?(?:\d{1,20}(?:\.\d{1,30})?(?:e[-+](?:[012]?\d\d|30[0-7]))?|inf)"
WHOLE = r"-?\d{1,10}"


def _lines(**kinds: str) -> str:
    return "".join(rf"{key}=(?P<{key}>(?:{kind}(?: {kind})*+)?)\n" for key, kind in kinds.items())


HEAD = re.compile(
    r"tree\nversion=v\d\nnum_class=(?P<outputs>[1-9]\d{0,3})\nnum_tree_per_iteration=(?P=outputs)\n"
    r"label_index=0\nmax_feature_idx=(?P<last>\d{1,6})\n"
    r"objective=(?:binary sigmoid:1|multiclass num_class:(?P=outputs))\n"
    + _lines(feature_names=r"Column_\d+", feature_infos=r"[-+\w.:\[\]]+", tree_sizes=WHOLE)
    + r"\n",
    re.ASCII,
)
OF_SPLITS = {"split_feature": WHOLE, "split_gain": REAL, "threshold": REAL, "decision_type": WHOLE}
OF_SPLITS |= {"left_child": WHOLE, "right_child": WHOLE}
OF_LEAVES = {"leaf_value": REAL, "leaf_weight": REAL, "leaf_count": WHOLE}
OF_NODES = {"internal_value": REAL, "internal_weight": REAL, "internal_count": WHOLE}
TREE = re.compile(
    r"Tree=\d{1,9}\nnum_leaves=(?P<leaves>[1-9]\d{0,5})\nnum_cat=(?P<sets>\d{1,6})\n"
    + _lines(**OF_SPLITS, **OF_LEAVES, **OF_NODES)
    + f"(?:{_lines(cat_boundaries=WHOLE, cat_threshold=WHOLE)})?"
    + rf"is_linear=0\nshrinkage={REAL}\n\n\n",
    re.ASCII,
)
END, LAST_LINE = "end of trees\n", "\npandas_categorical:null\n"


def check_trees(text: NDArray[np.uint8], inputs: int, classes: int) -> None:
    """Raise unless each stage is sound. The notes after its trees are blanked, not checked."""
    offset = 0
    for stage in text.tobytes().decode("ascii").split("\0"):
        start = _end_of_trees(stage, inputs, classes)
        text[offset + start : offset + len(stage) - len(LAST_LINE)] = ord("\n")
        offset += len(stage) + 1


def _end_of_trees(stage: str, inputs: int, classes: int) -> int:
    if not (head := HEAD.match(stage)):
        raise ValueError
    sizes, outputs, place = _whole(head["tree_sizes"]), int(head["outputs"]), head.end()
    widths = {len(head[key].split()) for key in ("feature_names", "feature_infos")}
    widths.add(int(head["last"]) + 1)
    if widths != {inputs} or max(outputs, 2) != classes or not sizes or len(sizes) % outputs:
        raise ValueError
    for size in sizes:
        tree = TREE.fullmatch(stage, place, place + size)
        if not (tree and _is_sound(tree, inputs)):
            raise ValueError
        place += size
    if not (stage.startswith(END, place) and stage.endswith(LAST_LINE)):
        raise ValueError
    return place + len(END)


def _is_sound(tree: re.Match[str], inputs: int) -> bool:
    leaves, sets = int(tree["leaves"]), int(tree["sets"])
    lengths = dict.fromkeys(OF_SPLITS | OF_NODES, leaves - 1)
    lengths |= dict.fromkeys(OF_LEAVES if leaves > 1 else ["leaf_value", "leaf_count"], leaves)
    if any(len(tree[key].split()) != count for key, count in lengths.items()):
        return False
    left, right, kinds = (_whole(tree[k]) for k in ("left_child", "right_child", "decision_type"))
    bounds, bits = _whole(tree["cat_boundaries"] or "0"), (tree["cat_threshold"] or "").split()
    of_sets = (t for t, kind in zip(tree["threshold"].split(), kinds, strict=True) if kind & 1)
    return (
        # Each node but the root has one parent, so every path from the root ends in a leaf.
        (leaves == 1 or sorted([0, *left, *right]) == list(range(-leaves, leaves - 1)))
        and all(0 <= feature < inputs for feature in _whole(tree["split_feature"]))
        and all(0 <= kind < 16 for kind in kinds)
        and all(0 <= int(place) < sets for place in of_sets)
        and (len(bounds), bounds[0], bounds[-1]) == (sets + 1, 0, len(bits))
        and bounds == sorted(bounds)
    )


def _whole(text: str) -> list[int]:
    return list(map(int, text.split()))
