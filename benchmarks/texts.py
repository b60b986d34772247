"""Varied generated text, in the shapes that are hard on a renderer."""

import random

WORDS = "model tool request result stream schema **token** `argument` reply history vendor parallel weather".split()  # noqa: SIM905
CHINESE = "模型工具请求结果参数天气并行历史厂商消息调用函数"


def sentence(rng: random.Random, words: int = 14) -> str:
    return " ".join(rng.choices(WORDS, k=words)) + ". "


def made_up(rng: random.Random, words: int) -> str:
    """Words of no language, so that no two texts count as paraphrases."""
    syllables = [consonant + vowel for consonant in "bdfklmnprst" for vowel in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(words))


def chinese(rng: random.Random, size: int) -> str:
    return "".join(
        "".join(rng.choices(CHINESE, k=rng.randint(5, 20))) + rng.choice(["，", "，", "。", "。\n\n"])
        for _ in range(size // 14)
    )


def table(rng: random.Random, size: int) -> str:
    rows = (
        f"| {n} | {rng.choice(WORDS)} | {''.join(rng.choices(CHINESE, k=4))} | {rng.random():.3f} |\n"
        for n in range(size // 36)
    )
    return "| n | word | 名称 | value |\n|---|---|---|---|\n" + "".join(rows)


def code(rng: random.Random, size: int) -> str:
    lines = (
        f'def f{n}(x):  # {rng.choice(WORDS)}\n    return "{n}" * {rng.randint(1, 99)}\n' for n in range(size // 44)
    )
    return f"```python\n{''.join(lines)}```\n"


def one_line(rng: random.Random, size: int) -> str:
    return "".join(sentence(rng) for _ in range(size // 110))


SHAPES = {"Chinese": chinese, "a table": table, "one code block": code, "one line": one_line}


def mixed(rng: random.Random, size: int) -> str:
    return rng.choice(list(SHAPES.values()))(rng, size)


def pieces(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]
