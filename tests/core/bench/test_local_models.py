"""The child process gets a stand-in for xllamacpp, which calls the tool that its model file is named after."""

import json
import os
from pathlib import Path

from click.testing import CliRunner

from toolglass.cli.main import main

STAND_IN = """
import json, pathlib, threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

def CommonParams():
    return SimpleNamespace(model=SimpleNamespace())

def Server(params):
    name = pathlib.Path(params.model.path).stem
    print(name, file=open("started", "a"), flush=True)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200 if self.headers["authorization"][7:] in params.api_keys else 401)
            self.end_headers()
            message = {"tool_calls": [{"id": "c", "function": {"name": name, "arguments": "{}"}}]}
            self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode())

    server = HTTPServer((*params.hostnames, params.port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return SimpleNamespace(listening_address=f"http://127.0.0.1:{server.server_port}")
"""


def test_two_local_models_both_run_in_turn_once_approved(server, write_suite, monkeypatch, tmp_path):
    Path("xllamacpp.py").write_text(STAND_IN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    variants = '[[variants]]\nname = "hosted"\n'
    for name in ("clock", "weather"):
        Path(f"{name}.gguf").write_text("GGUF")
        variants += f'[[variants]]\nname = "{name}"\nvendor = "local"\nmodel = "{name}.gguf"\n'
    command = ["bench", str(write_suite(variants, cases=3)), "--json", "--repeats", "2"]

    refused = CliRunner().invoke(main, command, catch_exceptions=False)
    assert refused.exit_code == 2 and "clock.gguf, weather.gguf" in refused.stderr and not Path("started").exists()

    report = json.loads(CliRunner().invoke(main, [*command, "--yes"], catch_exceptions=False).stdout)
    chosen = [variant["confusion"]["clock"] for variant in report["variants"]]
    assert chosen == [{"no call": 6}, {"clock": 6}, {"weather": 6}]
    assert Path("started").read_text().split() == ["clock", "weather", "clock"]
