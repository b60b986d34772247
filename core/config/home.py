"""The user's own files: where they live, and the little that toolglass remembers between runs."""

import os
from contextlib import suppress
from pathlib import Path

from ...base.errors import InputError
from ...base.files import our_own, read_json, write_file
from ...base.jsontext import Json, as_dict, dumps


class Home:
    def __init__(self) -> None:
        if chosen := os.environ.get("TOOLGLASS_HOME"):
            config = data = Path(chosen).expanduser()
        else:
            import platformdirs

            config = platformdirs.user_config_path("toolglass", appauthor=False)
            data = platformdirs.user_data_path("toolglass", appauthor=False)
        self.config = config / "config.toml"
        self.keys = config / "keys.json"
        self.themes = config / "themes"
        self.recordings = data / "recordings"
        self.prompts = data / "prompts.json"
        self.data = data
        self._state = data / "state.json"

    def recall(self) -> Json:
        """The last vendor, theme and language, and the lessons done. Losing them must never stop the app."""
        try:
            return as_dict(read_json(self._state))
        except InputError:
            return {}

    def remember(self, **facts: object) -> None:
        state = self.recall()
        if state | facts != state:
            with suppress(InputError):
                write_file(self._state, dumps(state | facts, indent=2), our_own, private=True)

    def saved_keys(self) -> dict[str, str]:
        keys = as_dict(read_json(self.keys)) if self.keys.exists() else {}
        return {vendor: key for vendor, key in keys.items() if isinstance(key, str)}

    def save_key(self, vendor: str, key: str) -> None:
        write_file(self.keys, dumps(self.saved_keys() | {vendor: key}, indent=2), our_own, private=True)
