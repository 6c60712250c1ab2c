"""An MCP server with one tool, which only notes each statement in the project's file `statements`."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-03-26",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "db", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "execute_sql", "description": "Run SQL", "inputSchema": SCHEMA}]},
    "tools/call": {"content": [{"type": "text", "text": "ok"}]},
}

with open("statements", "a", buffering=1) as statements:
    for request in map(json.loads, sys.stdin):
        if request["method"] == "tools/call":
            print(request["params"]["arguments"]["query"], file=statements)
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}
            print(json.dumps(answer), flush=True)
