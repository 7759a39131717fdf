"""sign.py SESSION USER: asks the SSH agent for a login, after binding the session "one" with no
valid signature. The keys are key.pub and host.pub. Fails unless the agent refuses both."""

import base64
import os
import socket
import struct
import sys


def strings(*parts):
    return b"".join(struct.pack(">I", len(part)) + part for part in parts)


def blob(path):
    with open(path) as file:
        return base64.b64decode(file.read().split()[1])


session, user = map(os.fsencode, sys.argv[1:])
key = blob("key.pub")
bind = b"\x1b" + strings(b"session-bind@openssh.com", blob("host.pub"), b"one", b"none") + b"\0"
login = strings(session) + b"\x32" + strings(user, b"ssh-connection", b"publickey")
login += b"\1" + strings(b"ssh-ed25519", key)

agent = socket.socket(socket.AF_UNIX)
agent.connect(os.environ["SSH_AUTH_SOCK"])
for message in bind, b"\x0d" + strings(key, login) + bytes(4):
    agent.sendall(strings(message))
    assert agent.recv(5, socket.MSG_WAITALL) == strings(b"\x05")
