"""The secret proxy beside a plain tunnel, against a server of its own on loopback."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from inputs import Inputs
from timing import Shell, Table, interleaved, sh
from views import memory_mib, workspace

PORT = 8443
VALUE = "made-up-0123456789abcdefghijklmnop"
HOSTS = {"tunnelled": "b.cowfs.test", "swapped": "a.cowfs.test"}
REQUESTS = 5000
MIB = 2**20


class Handler(BaseHTTPRequestHandler):
    """The path is the number of MiB to send."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        has_value = self.headers["Authorization"] == VALUE
        is_right = has_value == self.headers["Host"].startswith(HOSTS["swapped"])
        size = int(self.path[1:])
        self.send_response_only(200 if is_right else 401)
        self.send_header("Content-Length", str(size * MIB))
        self.end_headers()
        for _ in range(size):
            self.wfile.write(bytes(MIB))


def serve(scratch: Path) -> ThreadingHTTPServer:
    names = ",".join(f"DNS:{host}" for host in HOSTS.values())
    sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench "
        f"-keyout key.pem -out cert.pem -addext subjectAltName={names}",
        scratch,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(scratch / "cert.pem", scratch / "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def helper(shell: Shell) -> Path:
    """The place in /proc of the shell's cowfs-secrets."""
    pid = shell.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    places = (Path("/proc") / child for child in children)
    return next(place for place in places if (place / "comm").read_text() == "cowfs-secrets\n")


def peak_mib(process: Path) -> float:
    return int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def secrets(inputs: Inputs, rounds: int) -> None:
    tree = inputs.small()
    server = serve(inputs.scratch)
    curl = 'curl -fsS -H "Authorization: $KEY"'
    rows = {
        f"{REQUESTS:,} requests on one connection": f"/0#[1-{REQUESTS}]",
        "a download of 1 GiB": "/1024",
    }
    table = Table("Secret proxy", list(HOSTS))
    with workspace(tree) as chosen:
        launcher = ["env", f"KEY={VALUE}", f"SSL_CERT_FILE={inputs.scratch}/cert.pem"]
        launcher += ["cowfs", "run", "-q", *chosen.split()]
        launcher += [f"--secret=KEY@{HOSTS['swapped']}", f"--allow-net={HOSTS['tunnelled']}"]
        with Shell(launcher, tree) as shell:
            shell.time(f"{curl} https://{HOSTS['swapped']}:{PORT}/1")
            before = memory_mib(helper(shell))
            for row, path in rows.items():
                for column in interleaved(list(HOSTS), rounds):
                    url = f"https://{HOSTS[column]}:{PORT}{path}"
                    table.add(row, column, shell.time(f"{curl} --fail-early '{url}'"))
            peak = peak_mib(helper(shell))
    server.shutdown()
    server.server_close()
    table.show()
    print(f"\ncowfs-secrets: {before:.1f} MiB after 1 MiB, and at most {peak:.1f} MiB after that")
