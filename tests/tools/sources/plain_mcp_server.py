"""An MCP server of protocol 2025-06-18, with no SDK. Its tools are in the JSON file named by its first argument.

A call does what its arguments say: `result` is sent back, `tools` become the new list, and `exit` ends the server.
"""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


name = Path(sys.argv[1]).stem
tools = json.loads(Path(f"{name}.json").read_text())
for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": name, "version": "1"}}
        send(id=request["id"], result={"protocolVersion": "2025-06-18"} | about)
    elif request["method"] == "tools/list":
        send(id=request["id"], result={"tools": [{"inputSchema": {"type": "object"}} | tool for tool in tools]})
    elif request["method"] == "tools/call":
        arguments = request["params"]["arguments"]
        if "exit" in arguments:
            break
        if "tools" in arguments:
            tools = arguments["tools"]
            send(method="notifications/tools/list_changed")
        said = f"{name} ran {request['params']['name']}" + "".join(f" {word}" for word in sys.argv[2:])
        usual = {"content": [{"type": "text", "text": said}], "isError": "fail" in arguments}
        send(id=request["id"], result=arguments.get("result", usual))
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
