"""Values inside other text, such as a log: JSON, or what Python prints. They are parsed and never run."""

import ast
import re
import warnings
from collections.abc import Iterator

from ....base import limits
from ....base.errors import InputError
from ....base.jsontext import dumps, loads

_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
_OPENING = re.compile(
    r"""\{\s*+["']|\[\s*+(?:\{|[A-Z]\w*+\()"""  # an object, or a list of them
    r"""|(?<![\w.])[A-Za-z_][\w.]*+\((?=\s*+\w++=)"""  # Name(field=...
    r"""|(?P<quoted>["'](?=[\[{]+\\")|(?<=\bb)["'](?=[\[{]))"""  # JSON that was printed as a string or as bytes
)
# A line in the first column, after one that left nothing open, begins something else.
_TOKEN = re.compile(
    rf"{_STRING}|\\.|(?P<opens>[\[{{(])|(?P<closes>[\]}})])|(?P<ends>(?<![,\[{{(\s])\s*\n(?=[^\s\]}}),]))"
    r"|(?P<row>\n(?=\{))"
)
_ANGLED = re.compile(rf"{_STRING}|<(?P<enum>[\w.]+): (?P<value>{_STRING})>|(?P<object><[\w.]+ [^<>\n]{{0,200}}>)")
_LEFT_OUT = ("NOT_GIVEN", "omit", "Omit", "Unset")  # how the SDKs print a field that is not sent


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each outermost stretch that may spell a value, and where it starts. One that is cut short ends with its line."""
    at = 0
    while opening := _OPENING.search(text, at):
        start = opening.start()
        if opening["quoted"]:
            string = _TOKEN.match(text, start)
            at = string.end() if string else start + 1
            start -= text[start - 1 : start] == "b"
        else:
            at = _end_of_brackets(text, start)
        yield start, text[start:at]


def _end_of_brackets(text: str, start: int) -> int:
    depth, head = 0, text[start : start + 9]
    for token in _TOKEN.finditer(text, start):
        if token["row"] and text.startswith(head, token.end()):  # the next of JSON Lines
            return token.start()
        if token["opens"]:
            depth += 1
        elif token["closes"]:
            depth -= 1
        if token["ends"] or (token["closes"] and not depth):
            return token.end()
    return len(text)


def read_value(text: str) -> object:
    """JSON, or else a Python literal. Raises ValueError, with JSON's reason if it looks like JSON."""
    try:
        return loads(text)
    except ValueError as not_json:
        looks_like_json = re.match(r'[\[{\s]*"', text) and not re.search(r"\b(None|True|False)\b|\w\(\s*\w+=", text)
        if looks_like_json:  # a vendor would refuse the trailing comma that Python takes
            raise not_json from None
    return read_literal(text)


def read_literal(text: str, objects: bool = True) -> object:
    """With `objects`, an SDK's `Name(field=...)` becomes the fields that it has set."""
    if len(text) > limits.LITERAL_BYTES:
        raise ValueError(InputError("reading.long-literal", mb=limits.LITERAL_BYTES // limits.MB))
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d, with the line that holds them
            tree = ast.parse(_ANGLED.sub(_without_angles, text) if objects else text, mode="eval")
        return loads(dumps(_value(tree.body) if objects else ast.literal_eval(tree)))  # which applies JSON's own limits
    except SyntaxError as error:
        raise ValueError(error.msg) from None
    except (RecursionError, MemoryError, TypeError):
        raise ValueError(InputError("reading.not-literal")) from None


def _without_angles(match: re.Match[str]) -> str:
    """<Role.USER: 'user'> is its value, and <Client object at 0x1> is only text."""
    if match["object"]:
        return "omit" if re.match(r"<[\w.]*\b(Omit|NotGiven) ", match[0]) else repr(match[0])
    return match["value"] or match[0]


def _value(node: ast.expr) -> object:
    match node:
        case ast.Constant(value=bytes(data)):
            return data.decode()
        case ast.Constant(value=None | str() | int() | float() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values) if None not in keys:
            return {_value(key): _value(item) for key, item in zip(keys, values, strict=True) if key and _is_set(item)}
        case ast.Call(args=[], keywords=keywords) if all(keyword.arg for keyword in keywords):
            fields = {keyword.arg: _value(keyword.value) for keyword in keywords if _is_set(keyword.value)}
            return {name: value for name, value in fields.items() if value is not None or name == "content"}
        case ast.Call(func=ast.Name() | ast.Attribute(value=ast.Name() | ast.Attribute(value=ast.Name())) as maker):
            # Its arguments are left out, since they may be a key.
            raise ValueError(InputError("reading.not-json-value", value=f"{ast.unparse(maker)}(…)"))
    raise ValueError(InputError("reading.not-literal"))


def _is_set(node: ast.expr) -> bool:
    named = node.func if isinstance(node, ast.Call) else node
    return not (isinstance(named, ast.Name) and named.id in _LEFT_OUT)
