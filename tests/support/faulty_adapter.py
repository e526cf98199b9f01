"""An adapter that misbehaves on demand, in ways that no real parser does. The URL says how."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def send(message):
    print(json.dumps(message), flush=True)


def answer(request, query):
    how = query["url"].rpartition("/")[2]
    if query["kind"] != "access":
        return "unsupported"
    if how == "exit":
        sys.exit(0)
    if how == "exit-once" and not Path("exited").exists():
        Path("exited").touch()
        sys.exit(1)
    if how == "raise-once" and not Path("raised").exists():
        Path("raised").touch()
        return "error"
    if how == "stopped":
        # As a busy machine would, and each time that it is asked.
        subprocess.Popen(["sh", "-c", f"sleep 0.7; kill -CONT {os.getpid()}"])
        os.kill(os.getpid(), signal.SIGSTOP)
    if how == "hang-once" and not Path("hung").exists():
        Path("hung").touch()
        time.sleep(600)
    while how == "spin":
        pass
    if how == "hang":
        Path("hanging").touch()
        time.sleep(600)
    if how == "slow":
        time.sleep(0.2)
    if how == "memory":
        return len(bytearray(2 << 30))
    if how == "flood":
        os.write(2, b"\xff" * 5_000_000)
    while how == "flood-forever":
        os.write(2, b"\xff" * 65536)
    while how == "endless-line":
        os.write(1, b"x" * 65536)
    if how == "print":
        print("debugging", flush=True)
    if how == "wrong-id":
        send({"id": request["id"] + 1000, "answers": ["allow"]})
    if how == "too-many":
        send({"id": request["id"], "answers": ["allow"] * 100})
    odd = {
        "true": True,
        "null": None,
        "maybe": "maybe",
        "unsupported": "unsupported",
        "no-outcome": {"line": 1},
    }
    return odd.get(how, "disallow")


send({"protocol": 1, "version": "1"})
for line in sys.stdin:
    request = json.loads(line)
    if b"die in parse" in base64.b64decode(request["body"]):
        os.abort()
    send({"id": request["id"], "answers": [answer(request, q) for q in request["queries"]]})
