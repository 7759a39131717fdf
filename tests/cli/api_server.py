"""api_server.py DIR: servers on loopback that note each request in DIR/seen.

Port 8443 has TLS with DIR/server.pem, and port 8080 has none. Port 8081 is a proxy that leads every
CONNECT to port 8443. Below /repo.git is the repository DIR/repo.git, for those who log in.
"""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DIR = Path(sys.argv[1])
PULL_REQUEST = {"data": {"repository": {"pullRequest": {"number": 7, "title": "A private title"}}}}


def copy(source: socket.socket, target: socket.socket) -> None:
    while data := source.recv(65536):
        target.sendall(data)
    target.shutdown(socket.SHUT_WR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def reply(self, status: int, body: bytes, **fields: str) -> None:
        self.send_response(status)
        for name, value in (fields | {"Content_Length": str(len(body))}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def serve_git(self, body: bytes) -> None:
        path, _, query = self.path.partition("?")
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(DIR),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "user",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=env)
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(200, content, Content_Type=head.decode().rpartition("Content-Type: ")[2])

    def do_GET(self) -> None:
        body = self.read_body()
        login = self.headers.get("Authorization", "")
        if login.startswith("Basic "):
            login = base64.b64decode(login[6:]).decode()
        others = [f"{k}={v}" for k, v in self.headers.items() if k.lower().startswith("x-")]
        with open(DIR / "seen", "a", encoding="utf-8") as seen:
            words = [self.command, self.path, login, *others, repr(body[:200])[2:-1]]
            print(*filter(None, words), file=seen)
        if self.path.startswith("/repo.git") and not login:
            self.reply(401, b"", WWW_Authenticate='Basic realm="git"')
        elif self.path.startswith("/repo.git"):
            self.serve_git(body)
        elif self.path == "/graphql":
            self.reply(200, json.dumps(PULL_REQUEST).encode(), Content_Type="application/json")
        elif self.path == "/echo":
            self.reply(200, body)
        elif self.path == "/events":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
            self.rfile.read()
        elif self.path == "/socket":
            self.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n")
            self.wfile.write(self.rfile.readline())
        else:
            self.reply(200, b"ok\n")

    do_POST = do_DELETE = do_TRACE = do_GET

    def do_CONNECT(self) -> None:
        server = socket.create_connection(("127.0.0.1", 8443))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        threading.Thread(target=copy, args=(server, self.connection)).start()
        copy(self.connection, server)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(DIR / "server.pem")
for port in 8443, 8081, 8080:
    httpd = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    if port == 8443:
        httpd.socket = context.wrap_socket(httpd.socket, True, do_handshake_on_connect=False)
    threading.Thread(target=httpd.serve_forever).start()
threading.Event().wait()
