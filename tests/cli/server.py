"""server.py PORT DIR [CERTIFICATE]: the far side for the network tests, on loopback.

It serves the files in DIR, echoes what is posted, and plays a company's proxy whose tunnels all
lead to loopback. Requests are logged to standard error.
"""

import os
import select
import socket
import ssl
import sys
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

CROWD = threading.Barrier(600)


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        if self.path == "/crowd":
            CROWD.wait(30)
            self.answer(b"together\n")
        elif self.path == "/stream":
            self.stream()
        elif self.path.startswith("http://"):
            self.answer(b"from the company's proxy\n")
        else:
            super().do_GET()

    def stream(self) -> None:
        """Sends one line, and the second only once the file 'continue' exists."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
        while not os.path.exists("continue"):
            time.sleep(0.02)
        self.wfile.write(b"second\n")
        self.close_connection = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        self.answer(body)

    def do_CONNECT(self) -> None:
        self.log_message("login: %s", self.headers["Proxy-Authorization"])
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (side := select.select(list(other), [], [])[0][0]).recv(65536):
                other[side].sendall(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


os.chdir(sys.argv[2])
server = Server(("127.0.0.1", int(sys.argv[1])), Handler)
if len(sys.argv) > 3:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[3])
    server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
