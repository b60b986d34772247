"""Every 400 in the practice vendor's source has a whole translation, since a Chinese chat shows only that."""

import ast
import re
from itertools import product

import pytest

from support import ROOT
from toolglass.base.catalogue.glosses import glossed
from toolglass.core.practice.refusals import TYPES

SOURCE = [
    node
    for name in ("refusals.py", "transport.py")
    for node in ast.walk(ast.parse((ROOT / "core/practice" / name).read_text("utf-8")))
]
FILLINGS = {
    "wanted": [*TYPES.values(), "a string or an array", "a string or an object"],
    "got": [*TYPES.values(), "null"],
    "tuple(path)": ["()", "('properties', 'x99')"],
}


def texts(node, filler):
    """All that an expression can come to. A hole is filled with its column, so that each can be told apart."""
    match node:
        case ast.Constant(value):
            return [value]
        case ast.JoinedStr(values):
            return ["".join(pieces) for pieces in product(*(texts(value, filler) for value in values))]
        case ast.Name("message" | "fault" as name) | ast.FormattedValue(ast.Name("fault" as name)):
            assigned = [each for each in SOURCE if isinstance(each, ast.Assign)]
            values = [each.value for each in assigned if ast.unparse(each.targets[0]) == name]
            return [text for value in values for text in texts(value, filler)]
    return FILLINGS.get(ast.unparse(node.value), [filler.format(node.col_offset)])


@pytest.mark.parametrize("filler", ["x{}", "", "x{}\n" + "c_1, " * 150], ids=["plain", "empty", "long"])
def test_every_400_is_translated_with_its_ids_names_and_indexes(filler):
    raised = [node.exc.args[0] for node in SOURCE if isinstance(node, ast.Raise)]
    assert len(raised) >= 24
    for said in {text for node in raised for text in texts(node, filler)}:
        chinese = glossed(said, "zh", "refusal")
        assert chinese != said and not re.search("[A-Za-z]+ [a-z]{2,}", chinese), said
        assert all(value in chinese for value in re.findall(r"x\d+", said)), said
