import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolglass.base.catalogue import Phrase
from toolglass.tools.schemas.strict import drop_unset, strict_fault, strict_schema
from toolglass.tools.schemas.structure import walk
from toolglass.tools.schemas.validate import SchemaFault, schema_fault, violation

TEXT, NULL = {"type": "string"}, {"type": "null"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ([], "must be a JSON object"),
        (record(a={"type": "str"}), "properties.a.type: 'str'"),
        ({"required": "a"}, "required"),
        ({"$schema": []}, "$schema"),
        (record(a={"pattern": "("}), "regex"),
        (record(a={"$ref": "#/$defs/A"}), "points to nothing"),
    ],
)
def test_an_invalid_schema_is_named(schema, words):
    assert words in schema_fault(schema).why


def test_optional_properties_become_flat_nullable_unions():
    schema = record(
        "a",
        a=TEXT,
        b={"type": "string", "enum": ["x"], "description": "B"},
        c={"oneOf": [TEXT, {"type": ["integer", "null"]}], "default": None},
        d={"$ref": "#/$defs/D"},
    ) | {"$defs": {"D": record(e=TEXT)}}
    before = copy.deepcopy(schema)
    inner = record("e", e={"anyOf": [TEXT, NULL]}) | {"additionalProperties": False}
    assert strict_schema(schema) == record(
        *"abcd",
        a=TEXT,
        b={"anyOf": [{"type": "string", "enum": ["x"]}, NULL], "description": "B"},
        c={"anyOf": [TEXT, {"type": "integer"}, NULL]},
        d={"anyOf": [inner, NULL]},
    ) | {"additionalProperties": False}
    assert schema == before
    assert strict_fault(schema) is strict_fault({}) is None


def test_a_recursive_schema_stays_recursive():
    tree = record(root={"$ref": "#/$defs/N"}) | {"$defs": {"N": record(next={"$ref": "#/$defs/N"})}}
    value = {"root": {"next": {"next": None}}}
    assert violation(strict_schema(tree), value) is None
    assert drop_unset(tree, value) == {"root": {"next": {}}}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"anyOf": [record(a=TEXT), record(b=TEXT)]}, "top level"),
        (record(a={"type": "object"}), "a is an object with free keys"),
        (record(a={"type": "object", "additionalProperties": TEXT}), "free keys"),
        (record(a={"type": "array"}), "items"),
        (record(a={}), "a has no type"),
        (record(a=record(b={"allOf": [TEXT, TEXT]})), "a.b uses allOf"),
        (record(a=TEXT | {"minLength": 1}), "minLength (DeepSeek)"),
        (record(a={"type": "integer", "enum": list(range(1001))}), "1000 enum"),
    ],
)
def test_what_strict_mode_would_still_refuse_is_named(schema, words):
    fault = strict_fault(schema)
    assert words in str(fault) and " is " not in fault.text("zh") and fault.text("zh") != str(fault)


def test_only_nulls_that_mean_left_out_are_dropped():
    schema = record("must", must=TEXT, may=TEXT, nullable={"type": ["string", "null"]}, anything={})
    value = dict.fromkeys(["must", "may", "nullable", "anything", "unknown"])
    assert list(drop_unset(schema, value)) == ["must", "nullable", "anything", "unknown"]


@st.composite
def cases(draw, depth=0):
    """A schema, a value that fits it, and the same value as strict mode writes it."""
    kind = draw(st.sampled_from(["text", "list", "union", "record"][: 4 if depth < 3 else 1])) if depth else "record"
    if kind == "text":
        return TEXT, "x", "x"
    if kind != "record":
        schema, value, strict = draw(cases(depth + 1))
        if kind == "list":
            return {"type": "array", "items": schema}, [value], [strict]
        return {"anyOf": [{"type": "integer"}, schema]}, value, strict
    parts = draw(st.dictionaries(st.sampled_from(["a", "type", "properties", "$ref"]), cases(depth + 1), min_size=1))
    given = [name for name in parts if draw(st.booleans())]
    schema = record(*[name for name in given if draw(st.booleans())], **{name: parts[name][0] for name in parts})
    return schema, {n: parts[n][1] for n in given}, {n: parts[n][2] if n in given else None for n in parts}


@given(cases())
def test_strict_arguments_come_back_as_the_plain_ones(case):
    schema, value, written = case
    strict = strict_schema(schema)
    assert violation(strict, written) is strict_fault(schema) is None
    assert drop_unset(schema, written) == value
    assert strict_schema(strict) == strict
    assert all(node["required"] == list(node["properties"]) for _, node in walk(strict) if "properties" in node)


KEYS = st.sampled_from(
    [
        "type",
        "properties",
        "required",
        "items",
        "anyOf",
        "oneOf",
        "allOf",
        "$ref",
        "$defs",
        "enum",
        "format",
        "default",
        "a",
    ]
)
LEAVES = st.sampled_from([None, True, 1, "object", "string", "null", "#", "#/$defs/a", "#/properties/a", "a"])
JUNK = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@given(st.dictionaries(KEYS, JUNK, max_size=4), st.dictionaries(KEYS, JUNK, max_size=3))
def test_no_schema_however_broken_raises(schema, value):
    assert isinstance(schema_fault(schema), SchemaFault | None)
    assert isinstance(strict_fault(schema), Phrase | None)
    assert drop_unset(schema, value).keys() <= value.keys()
