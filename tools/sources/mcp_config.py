"""An `mcpServers` file, as Claude Desktop, Cursor and others keep it. VS Code calls the same table `servers`."""

import os
import re
from pathlib import Path

from ...base.errors import InputError
from ...base.files import read_json
from ...base.jsontext import Json, as_dict
from .mcp_target import McpTarget

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}")


def is_servers_file(text: str) -> bool:
    is_file = os.path.isfile(text) or not re.search(r"\s|://", text)  # noqa: PTH113 (Path raises for a long name)
    return text.lower().endswith(".json") and is_file


def read_targets(text: str) -> list[McpTarget]:
    """The servers that one --mcp stands for."""
    if not is_servers_file(text):
        return [McpTarget(text)]
    path = Path(text).expanduser()
    data = as_dict(read_json(path))
    servers = as_dict(data.get("mcpServers") or data.get("servers"))
    targets = []
    for name, entry in servers.items():
        if as_dict(entry).get("disabled") is not True:
            try:
                targets.append(_target(name, as_dict(entry)))
            except InputError as error:
                raise InputError("project.in-server", path=path, name=name, error=error) from None
    if not targets:
        raise InputError("project.no-servers", path=path)
    return targets


def _target(name: str, entry: Json) -> McpTarget:
    for key, kind in (("args", list), ("env", dict), ("headers", dict)):
        if not isinstance(entry.get(key) or kind(), kind):
            raise InputError("project.server-field", key=key, example="[...]" if kind is list else "{...}")
    url = _filled(entry.get("url") or entry.get("serverUrl") or "")
    if not (entry.get("command") or url.lower().startswith(("http://", "https://"))):
        raise InputError("project.server-empty")
    env, headers = ({k: _filled(v) for k, v in as_dict(entry.get(key)).items()} for key in ("env", "headers"))
    if not entry.get("command"):
        target = McpTarget(url, headers=headers)
        target.uses_sse = entry.get("type") == "sse"
    else:
        target = McpTarget([_filled(word) for word in (entry["command"], *(entry.get("args") or ()))], env)
        target.folder = _filled(entry.get("cwd") or "") or None
    target.name, target.named_by_user = name, True
    return target


def _filled(value: object) -> str:
    def look_up(variable: re.Match[str]) -> str:
        known = {"workspaceFolder": str(Path.cwd()), "userHome": str(Path.home()), **os.environ}
        if (found := known.get(variable[1], variable[2])) is None:
            raise InputError("project.server-variable", variable=variable[0])
        return found

    return _VARIABLE.sub(look_up, str(value).lower() if isinstance(value, bool) else str(value))
