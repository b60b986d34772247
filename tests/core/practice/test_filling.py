import pytest

from toolglass.core.practice.filling import fill, guessed
from toolglass.tools.schemas.strict import strict_schema
from toolglass.tools.schemas.validate import violation

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def record(optional=(), **fields):
    return {"type": "object", "properties": fields, "required": [key for key in fields if key not in optional]}


def filled(schema, text):
    arguments = fill({"name": "tool", "parameters": schema}, text)
    assert not violation(schema, arguments)
    return arguments


@pytest.mark.parametrize(
    ("ticket", "order_id", "issue"),
    [
        ("I bought 2 lamps on 2026-01-05, order #A-1042. They broke and I want my money back.", "A-1042", "refund"),
        ("I don't want a refund, only the receipt for order 88231.", "88231", "invoice"),
        ("Can't sign in to see ZX99812.", "ZX99812", "login"),
        ("Where is order 5521?", "5521", "other"),
        ("你好，我的订单号是20261015001，收到的杯子碎了，我要退款。", "20261015001", "refund"),
        ("订单A1024还没开发票", "A1024", "invoice"),
        ("Hello", "", "other"),
    ],
)
def test_a_ticket_is_read_into_its_fields(ticket, order_id, issue):
    schema = record(order_id=STRING, issue=STRING | {"enum": ["refund", "invoice", "login", "other"]})
    assert filled(schema, ticket) == {"order_id": order_id, "issue": issue}


def test_numbers_go_to_the_names_beside_them():
    schema = record(nights=INTEGER, guests=INTEGER, price={"type": "number"}, breakfast={"type": "boolean"})
    wanted = {"nights": 4, "guests": 2, "price": 99.5, "breakfast": False}
    assert filled(schema, "2 people, 4 nights, at most $99.50, no breakfast") == wanted


def test_nested_objects_arrays_and_references():
    schema = record(
        customer={"$ref": "#/$defs/Customer"},
        items={"type": "array", "items": record(product=STRING, quantity=INTEGER)},
        tags={"type": "array", "items": {"enum": ["urgent", "gift", "invoice"]}},
    ) | {"$defs": {"Customer": record(name=STRING, email=STRING)}}
    assert filled(schema, "I'm Ada Byron (ada@example.com). Send 2 apples and 3 pears asap, as a gift") == {
        "customer": {"name": "Ada Byron", "email": "ada@example.com"},
        "items": [{"product": "apples", "quantity": 2}, {"product": "pears", "quantity": 3}],
        "tags": ["gift", "urgent"],
    }


def test_what_is_not_said_is_left_out_or_null_when_strict():
    schema = record(["unit", "days"], city=STRING, unit={"enum": ["celsius", "fahrenheit"]}, days=INTEGER)
    assert filled(schema, "in Oslo for 3 days") == {"city": "Oslo", "days": 3}
    assert filled(strict_schema(schema), "in Oslo") == {"city": "Oslo", "unit": None, "days": None}


def test_a_schema_that_refers_to_itself_ends():
    schema = record(["left", "right"], value=INTEGER, left={"$ref": "#"}, right={"$ref": "#"})
    assert filled(schema, "7") == {"value": 7}


def test_a_known_city_gives_its_time_zone():
    assert filled(record(timezone=STRING), "西雅图现在几点") == {"timezone": "America/Los_Angeles"}


def test_a_choice_that_the_prompt_does_not_settle_is_owned_up_to():
    tool = {"name": "tool", "parameters": record(issue={"enum": ["refund", "invoice", "other"]})}
    assert guessed(tool, "I was charged twice") == []
    assert guessed(tool, "It is not what I expected") == guessed(tool, "A refund or an invoice") == ["issue"]
