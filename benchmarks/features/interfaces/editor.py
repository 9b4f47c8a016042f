"""Edit a spec as an editor does, and save whether a language server faults each version."""

import json
import subprocess
import sys
from pathlib import Path

*command, edits = sys.argv[1:]
spec = Path(__file__).parents[3] / "specs" / "price_monitor.yaml"
server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def send(method, params=None, **more):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    server.stdin.flush()


def receive(method=None):
    """The next notification of a method, or the next answer."""
    while True:
        length = int(server.stdout.readline().split()[1])
        while server.stdout.readline().strip():
            pass
        if (message := json.loads(server.stdout.read(length))).get("method") == method:
            return message.get("params")


send("initialize", {"processId": None, "capabilities": {}}, id=1)
receive()
document, text = {"uri": spec.as_uri(), "languageId": "yaml", "version": 0}, spec.read_text()
send("textDocument/didOpen", {"textDocument": document | {"text": text}})
with open("out.txt", "w") as out:
    for version in range(1, int(edits) + 1):
        found = receive("textDocument/publishDiagnostics")["diagnostics"]
        print("faulty" if found else "clean", file=out)
        change = {"text": f"{text}{'# edit' if version % 5 else '['} {version}\n"}
        document["version"] = version
        send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
send("shutdown", id=2)
receive()
send("exit")
sys.exit(server.wait())
