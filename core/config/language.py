"""The language that the user's system is set to."""

import os
import sys

from ...base.catalogue import LANGUAGES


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
