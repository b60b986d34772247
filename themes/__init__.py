"""Palettes, named for what they colour. A user's theme is a TOML file that changes any part of a shipped one."""

import re
from pathlib import Path
from typing import NamedTuple

from ..base.errors import InputError
from ..base.files import read_toml
from ..base.jsontext import Json, dumps

FOLDER = Path(__file__).parent
SHIPPED = ("dark", "light", "projector", "colorblind")
GROUNDS = ("background", "surface", "selection")


class Theme(NamedTuple):
    name: str
    dark: bool
    colours: dict[str, str]
    pairs: list[str]
    """A call and its result share one of these."""


def theme_names(own: Path) -> list[str]:
    return list(dict.fromkeys([*SHIPPED, *sorted(path.stem for path in own.glob("*.toml"))]))


def load_theme(name: str, own: Path) -> Theme:
    """`name` is a shipped theme, one in the folder `own`, or the path of a file."""
    path = Path(name).expanduser().resolve() if name.lower().endswith(".toml") else own / f"{name}.toml"
    if name.lower() in SHIPPED and not path.is_file():
        name, table = name.lower(), read_toml(FOLDER / f"{name.lower()}.toml")
    elif path.is_file():
        name, table = str(path) if name.lower().endswith(".toml") else name, _own_theme(path)
    else:
        raise InputError("theme.unknown", name=name, names=theme_names(own))
    return Theme(name, table.pop("dark"), pairs=table.pop("pairs"), colours=table)


def _own_theme(path: Path) -> Json:
    changes = {key.lower(): value for key, value in read_toml(path).items()}
    like = str(changes.pop("like", "light" if changes.get("dark") is False else "dark")).lower()
    if like not in SHIPPED:
        raise InputError("theme.like", path=path, names=SHIPPED)
    table = read_toml(FOLDER / f"{like}.toml")
    for key, value in changes.items():
        if key not in table:
            raise InputError("theme.unknown-key", path=path, key=key, keys=list(table))
        if type(value) is not type(table[key]) or value == []:
            raise InputError("theme.form", path=path, key=key, example=dumps(table[key]))
        if key == "dark":
            continue
        for colour in value if isinstance(value, list) else [value]:
            if not re.fullmatch(r"#[0-9a-fA-F]{6}", str(colour)):
                raise InputError("theme.colour", path=path, key=key, colour=str(colour))
    return table | changes
