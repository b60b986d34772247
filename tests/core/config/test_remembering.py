import ctypes
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import KEY, has_mode
from toolglass.base.redaction import MASK
from toolglass.core.config.config import Config
from toolglass.core.config.language import system_language
from toolglass.core.config.prompt_history import MOST_CHARS, MOST_PROMPTS, earlier_prompts, keep_prompts


def test_prompts_are_kept_once_each_and_only_the_latest():
    keep_prompts(Config(), [f"q{number}" for number in range(MOST_PROMPTS + 5)])
    keep_prompts(Config(), ["q9", "x" * (MOST_CHARS + 1), "两\n行"])
    kept = earlier_prompts(Config())
    assert (len(kept), kept[0], kept[-2:], kept.count("q9")) == (MOST_PROMPTS, "q6", ["q9", "两\n行"], 1)


def test_no_key_is_kept_and_the_file_is_private(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    config = Config()
    request = 'curl http://127.0.0.1:9/v1/messages -H "x-api-key: pass1234" -d \'{"messages": [{"role": "user"}]}\''
    keep_prompts(config, [f"mine is {KEY}", "密钥是sk-0a1b2c3d4e吗", "/KEY pass1234", request])
    assert earlier_prompts(config) == [f"mine is {MASK}", f"密钥是{MASK}吗"]
    assert KEY not in config.home.prompts.read_text("utf-8")
    assert has_mode(config.home.prompts, 0o600)


@pytest.mark.parametrize("damaged", ["{", "{}", "[1, null]"])
def test_a_damaged_history_stops_nothing(damaged):
    config = Config()
    config.home.data.mkdir()
    config.home.prompts.write_text(damaged)
    keep_prompts(config, ["hello"])
    assert earlier_prompts(config) == ["hello"]


def test_the_last_language_outranks_the_system_but_not_the_config_or_a_flag():
    def lang(**flags):
        return Config().settings({"offline": True} | flags).lang

    home = Config().home
    home.remember(lang="fr")
    assert lang() == "en"
    home.remember(lang="zh")
    assert (lang(), lang(lang="en")) == ("zh", "en")
    home.config.write_text('lang = "en"')
    assert lang() == "en"


@pytest.mark.parametrize(
    ("platform", "answer", "lang"),
    [
        ("win32", 0x0804, "zh"),
        ("win32", 0x0409, "en"),
        ("darwin", '(\n    "zh-Hans-CN",\n    en\n)\n', "zh"),
        ("darwin", '(\n    en,\n    "zh-Hans-CN"\n)\n', "en"),
    ],
)
def test_with_no_variable_the_desktop_is_asked_for_its_language(monkeypatch, platform, answer, lang):
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: answer)
    with monkeypatch.context() as patch:
        patch.delenv("LANG")
        patch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
        patch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=answer))
        patch.setattr(sys, "platform", platform)
        found = system_language()
    assert found == lang
