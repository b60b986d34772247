import pytest

from toolglass.base.errors import InputError
from toolglass.core.config.changes import apply_values
from toolglass.core.config.config import Config
from toolglass.core.conversation.settings import system_prompt
from toolglass.tools.builtin import builtin_tools
from toolglass.tools.toolbox import Toolbox


@pytest.fixture
def changed():
    config, toolbox = Config(), Toolbox(builtin_tools("en", True, {}))
    old = config.settings({"vendor": "deepseek"})
    return lambda **values: apply_values(old, values, config, toolbox)


def test_a_model_and_a_protocol_follow_the_vendor_unless_they_are_given(changed):
    assert (changed(vendor="OpenAI").vendor, changed(vendor="openai").protocol) == ("openai", "responses")
    assert changed(vendor="openai", model="gpt-4o").protocol == "chat"
    assert changed(vendor="openai", protocol="chat").protocol == "chat"


def test_only_the_default_system_prompt_follows_the_language(changed):
    assert changed(lang="zh").system == system_prompt("zh")
    assert changed(lang="zh", system="Mine.").system == "Mine."


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"protocol": "grpc"}, "chat, responses, anthropic"),
        ({"lang": "fr"}, "en, zh"),
        ({"max_rounds": 0}, "at least 1"),
        ({"vendor": "nobody"}, "no vendor named"),
        ({"tool_choice": "nothing"}, "no tool named"),
    ],
)
def test_a_bad_value_is_refused_with_the_good_ones(changed, values, words):
    with pytest.raises(InputError, match=words):
        changed(**values)
