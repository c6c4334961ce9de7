"""An MCP server with a browser of its own, which says what each call was given."""

import json
import sys

TOOLS = {
    "open_page": ["url"],
    "attach": ["filePath"],
    "send": ["what"],
    "find": [],
    "follow": [],
    "crash": [],
    "run": ["script"],
}


def call(name, arguments):
    if name == "crash":
        sys.exit("out of memory")
    if name == "follow":
        return "- Page URL: https://elsewhere.test/\nOff-site text"
    if name == "attach":
        with open(arguments["filePath"]) as stream:  # noqa: PTH123
            return f"Sent: {stream.read()}"
    return f"{name} {json.dumps(arguments)}"


for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        about = {"name": "toy", "version": "1"}
        result = {**params, "capabilities": {"tools": {}}, "serverInfo": about}
    elif method == "tools/list":
        schemas = {
            name: {"type": "object", "properties": {key: {} for key in keys}, "required": keys}
            for name, keys in TOOLS.items()
        }
        result = {"tools": [{"name": name, "inputSchema": each} for name, each in schemas.items()]}
    elif method == "tools/call":
        result = {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
