"""The user's language: from `config.toml`, then the last `/lang`, then the system."""

import os
import sys
from contextlib import suppress

from ...base.catalogue import LANGUAGES
from ...base.errors import InputError
from ...base.files import read_toml
from .home import Home


def usual_language() -> str:
    """It never fails, since the faults of `config.toml` are themselves told in this language."""
    home = Home()
    with suppress(InputError):
        if (lang := read_toml(home.config).get("lang")) in LANGUAGES:
            return str(lang)
    return remembered_language(home)


def remembered_language(home: Home) -> str:
    last = home.recall().get("lang")
    return str(last) if last in LANGUAGES else system_language()


def system_language() -> str:
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "") or _desktop_language()
    return next((lang for lang in LANGUAGES if name.lower().startswith(lang)), LANGUAGES[0])


def _desktop_language() -> str:
    """Windows sets none of the variables, and some terminals on a Mac set none."""
    if sys.platform == "win32":
        import ctypes
        import locale

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    if sys.platform == "darwin":
        import subprocess

        command = ["/usr/bin/defaults", "read", "-g", "AppleLanguages"]
        listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return listed.lstrip('( \n"')  # a list in round brackets, the preferred language first
    return ""
