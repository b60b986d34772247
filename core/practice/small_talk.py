"""What the practice vendor says when there is nothing to call: a pattern must fit the whole prompt."""

from .answers import Writer, as_code
from .toolset import Toolset
from .words import has, respelled

MOST_NAMED = 10
_PRAISE = r"ok(?:ay)?|(?:that'?s |that is )?(?:great|perfect|cool|nice|helpful)|got it|好的|太好了|太棒了|很好|明白了"
_THANKS = r"(?:thanks?|thank you)(?: a lot| (?:so|very) much)?|cheers|谢谢[你您啦]?|多谢|(?:非常)?感谢"
THANKS = rf"(?:(?:{_PRAISE})\W*)?(?:{_THANKS})(?:\W*(?:{_PRAISE}))?"
GREETING = r"(?:hi|hello|hey|good (?:morning|afternoon|evening)|[你您]好|嗨|早上好)(?: there|呀|啊)?"
ABILITIES = r"help|(?:who|what) are you|what (?:else )?can you do|你是谁|你?都?(?:能|会|可以)[做干](?:些?什么|啥)|帮助"
TOOLS = (
    r"(?:what|which) (?:tools|functions) (?:do you have|have you got|can you (?:use|call)|are (?:there|available))"
    r"|(?:list|show me|what are) your (?:tools|functions)"
    r"|你?都?(?:有|(?:能|会|可以)[调使]?用)(?:哪些|什么|啥)(?:工具|函数)"
)
_IDEA = r"(?:function|tool)[ -](?:calling|call|use)|(?:函数|工具)调用"
FUNCTION_CALLING = (
    rf"(?:what is|what'?s|explain) (?:an? )?(?:{_IDEA})|how does (?:{_IDEA}) work"
    rf"|(?:什么|啥)[是叫] ?(?:{_IDEA})|(?:{_IDEA}) ?是(?:什么|啥)(?:意思)?"
)


def small_talk(write: Writer, tools: Toolset) -> str:
    say, text = write.say, respelled(write.question.text).replace("’", "'")

    def is_(pattern: str) -> bool:
        return has(rf"^(?:{GREETING}[,，!！ ]*)?(?:请问)?(?:{pattern})(?:,? please)?[呀啊呢]?[\s!.?！。？~]*$", text)

    if is_(THANKS):
        return say("You're welcome.", "不客气。")
    if is_(TOOLS):
        return _offered(write, list(tools.by_name))
    if is_(FUNCTION_CALLING):
        return say(
            "A program sends a model its messages and a list of tools. The model runs nothing: it writes a tool's "
            "name and arguments as JSON. The program runs the tool and sends the result back, and the model answers "
            "from it. To see that happen, ask *What is 1234 × 5678?*",
            "程序把消息和工具列表发给模型。模型自己不执行任何东西，只用 JSON 写出工具名和参数。"
            "程序执行工具，把结果发回去，模型再根据结果回答。想亲眼看看，可以问：*1234 乘以 5678 等于多少？*",
        )
    if is_(GREETING):
        opening = say("Hello! ", "你好！")
    elif is_(ABILITIES):
        opening = ""
    elif write.question.other_day:
        opening = say(
            "I did not understand that: the weather tool has only today and tomorrow. ",
            "这句话我没看懂：天气工具只有今天和明天的数据。",
        )
    else:
        opening = say("I did not understand all of that, so I will not guess. ", "这句话我没看懂，就不乱猜了。")
    own = _listed([tool["name"] for tool in tools.own])
    return opening + say(
        "I am a small set of rules, not a language model. I can:\n\n"
        "- look up the weather, now or tomorrow: *Warmer now: Beijing or Oslo?*\n"
        "- calculate: *What is 1234 × 5678?*\n"
        "- chain the two: *Convert the temperature in Tokyo to Fahrenheit.*\n"
        "- make a mistake and mend it: *Weather in Paris, with bad arguments.*"
        + (f"\n- call a tool that you name: {own}" if own else ""),
        "我只是一小组规则，不是语言模型。我可以：\n\n"
        "- 查现在或明天的天气：*成都和广州哪边更暖和？*\n"
        "- 做计算：*1234 乘以 5678 等于多少？*\n"
        "- 把两者串起来：*用计算器把哈尔滨此刻的温度换成华氏度。*\n"
        "- 先犯错再改正：*用错误的参数查北京的天气。*" + (f"\n- 调用你点名的工具：{own}" if own else ""),
    )


def _offered(write: Writer, names: list[str]) -> str:
    if not names:
        return write.say("None: this request offers no tools.", "没有：这个请求没有提供任何工具。")
    return write.say(
        f"This request offers {_listed(names)}. I have no others: the list is sent anew with each request.",
        f"这个请求提供了 {_listed(names)}。除此之外我没有别的工具：每个请求都会重新带上工具列表。",
    )


def _listed(names: list[str]) -> str:
    shown = ", ".join(map(as_code, names[:MOST_NAMED]))
    return f"{shown} (+{len(names) - MOST_NAMED})" if len(names) > MOST_NAMED else shown
