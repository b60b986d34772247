"""The words that the transcript and the page put around a conversation, in its language."""

from ...base.jsontext import as_str, dumps, parse_object
from ..conversation.entries import Exchange
from ..conversation.tree import Conversation
from ..vendors.vendor import PRACTICE

_LABELS = {
    "role user": ("User", "用户"),
    "role assistant": ("Model", "模型"),
    "role system": ("System", "系统"),
    "program": ("This program", "本程序"),
    "model": ("Model", "模型"),
    "tool": ("Tool", "工具"),
    "reasoning": ("Reasoning", "思考"),
    "call": ("Call", "调用"),
    "result": ("Result", "结果"),
    "answer": ("Answer", "回答"),
    "error": ("Error", "错误"),
    "note": ("Note", "说明"),
    "sequence": ("Sequence", "时序图"),
    "chat": ("Chat", "对话"),
    "messages": ("Messages", "消息数组"),
    "fields": ("the rest of the request", "请求的其余字段"),
    "back": ("Back", "上一步"),
    "next": ("Next", "下一步"),
    "all": ("Show all", "全部显示"),
    "step": ("Step", "步骤"),
    "practice": ("practice vendor: rules, not a language model", "练习用服务商：只是规则，不是语言模型"),
}


def language(conversation: Conversation) -> str:
    return "zh" if conversation.settings.get("lang") == "zh" else "en"


def labels_for(conversation: Conversation) -> dict[str, str]:
    return {key: words[language(conversation) == "zh"] for key, words in _LABELS.items()}


def byline(conversation: Conversation) -> str:
    """Who answered on this branch, and over which protocol."""
    practice, names = labels_for(conversation)["practice"], []
    for item in conversation.path:
        if isinstance(item, Exchange):
            who = f"{item.record.vendor} · {as_str(item.fields.get('model'))}"
            names.append(f"{practice if item.record.vendor == PRACTICE else who} · {item.protocol.title}")
    return " ".join("; ".join(dict.fromkeys(names)).split())


def readable(result: str) -> tuple[str, bool]:
    """A tool's result, indented if that changes nothing but its spacing; and whether it is JSON."""
    parsed = parse_object(result)
    if parsed is not None and len(result) > 80 and dumps(parsed) == result:
        return dumps(parsed, indent=2), True
    return result, parsed is not None
