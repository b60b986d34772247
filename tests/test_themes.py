from pathlib import Path

import pytest

from toolglass.base.errors import InputError
from toolglass.themes import GROUNDS, SHIPPED, load_theme, theme_names


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_text_colour_is_legible_on_every_ground(name):
    theme, least = load_theme(name, Path()), 7 if name == "projector" else 4.5
    inks = [colour for key, colour in theme.colours.items() if key not in (*GROUNDS, "border")] + theme.pairs
    assert [(ink, ground) for ink in inks for ground in GROUNDS if contrast(ink, theme.colours[ground]) < least] == []


def test_a_users_theme_changes_part_of_a_shipped_one():
    Path("mine.toml").write_bytes('\ufefflike = "Light"\r\nUser = "#112233"\r\n'.encode())
    theme, light = load_theme("mine", Path()), load_theme("light", Path())
    assert theme.colours == light.colours | {"user": "#112233"} and "mine" in theme_names(Path())


@pytest.mark.parametrize(
    ("text", "words"), [('usr = "#112233"', "no usr"), ('user = "red"', "not a colour"), ("pairs = []", "like this")]
)
def test_a_bad_theme_names_the_cause(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_theme("bad.toml", Path())
