"""The empty screen: what this is, what to try, and how to connect a real model."""

from ...core.vendors.vendor import PRACTICE
from ..draw.lines import Line, Span, Target, blank, buttons, say, wrap
from .view import Scene

EXAMPLES = {
    "en": [
        "What is 1234 * 5678?",
        "Warmer now: Beijing or Oslo?",
        "Use the calculator to convert Tokyo's temperature to Fahrenheit.",
    ],
    "zh": ["1234 乘以 5678 等于多少？", "成都和广州哪边更暖和？", "用计算器把哈尔滨此刻的温度换成华氏度。"],
}
WORDS = {
    "en": {
        "idea": "A model never runs a function. It writes JSON; we run it.",
        "practice": "The practice vendor is a set of rules, not a language model. "
        "For a real one, press F2, or set DEEPSEEK_API_KEY or LLM_BASE_URL.",
        "key": "{title} needs a key: set {variable}, or",
        "paste": "paste one",
        "learn": "take the lessons",
        "demo": "watch a demo",
    },
    "zh": {
        "idea": "模型从不执行函数：它只写 JSON，由本程序来执行。",
        "practice": "practice 只是一组规则，不是语言模型。"
        "要连接真实模型，请按 F2，或设置 DEEPSEEK_API_KEY 或 LLM_BASE_URL。",
        "key": "{title} 需要密钥：请设置 {variable}，或",
        "paste": "粘贴密钥",
        "learn": "开始课程",
        "demo": "观看演示",
    },
}


def welcome_lines(scene: Scene, width: int) -> list[Line]:
    lang, vendor = scene.session.settings.lang, scene.session.vendor
    words = WORDS[lang]
    lines = say(words["idea"], "bold", width)
    if scene.guest:
        return lines
    gap = [blank()] * (width < 70)  # stacked panes are wide and short
    lines += gap
    for example in EXAMPLES[lang]:
        action = f"/send {example}"
        lines += wrap(
            [Span(example, "accent", action)],
            width,
            [Span("› ", "muted")],
            target=Target(example, example, enter=action),
        )
    if vendor.name == PRACTICE:
        lines += gap + say(words["practice"], "muted", width)
    elif not vendor.ready:
        needs = Span(words["key"].format(title=vendor.title, variable=vendor.keys[0]) + " ", "warning")
        lines += gap + wrap([needs, *buttons((words["paste"], "/key"))], width)
    return lines + gap + wrap(buttons((words["learn"], "/learn"), (words["demo"], "/replay demo")), width)
