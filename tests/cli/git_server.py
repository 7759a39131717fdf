"""git_server.py PORT DIR CERTIFICATE: serves the repositories in DIR over HTTPS, on loopback.

It wants the login me:hunter2. Below /old it speaks only the first version of git's protocol.
"""

import base64
import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN = "Basic " + base64.b64encode(b"me:hunter2").decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != LOGIN:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": sys.argv[2],
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": "" if path.startswith("/old") else self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path.removeprefix("/old"),
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        answer = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | variables, stdout=subprocess.PIPE
        ).stdout
        status = b"404 Not Found" if answer.startswith(b"Status:") else b"200 OK"
        size = len(answer.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 %b\r\nContent-Length: %d\r\n%b" % (status, size, answer))

    do_POST = do_GET


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[3])
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
