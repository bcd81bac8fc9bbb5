"""Keeps a conversation in creel and prints what a model should see. Usage: client.py [CREEL]"""

import json
import subprocess
import sys
from typing import Any

command = [sys.argv[1] if len(sys.argv) > 1 else "creel", "serve"]
server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def call(method: str, **params: Any) -> Any:
    assert server.stdin and server.stdout
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    server.stdin.flush()
    response = json.loads(server.stdout.readline())
    if "error" in response:
        sys.exit(response["error"]["message"])
    return response["result"]


call("initialize", engine="lossless")
for turn in range(100):
    question = {"role": "user", "content": f"What happened on day {turn} of the voyage?"}
    answer = {"role": "assistant", "content": f"On day {turn} the wind turned. " * 10}
    keys = [f"question-{turn}", f"answer-{turn}"]  # With keys, running this again adds nothing.
    call("append", session="voyage", format="openai", messages=[question, answer], keys=keys)
context = call("assemble", session="voyage", budget=4000)
print(json.dumps(context["messages"], indent=2))
server.communicate()
