"""A TLS proxy on loopback, as a user would put before `web`. It passes every byte on, as a tunnel does."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", self.server.target)) as inner,
        ):
            while True:
                source = outer if outer.pending() else select.select([outer, inner], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (inner if source is outer else outer).sendall(data)


@contextmanager
def tls_proxy(folder):
    """Its `origin` is where it listens. Set its `target` to the server's port."""
    key = folder / "proxy.pem"
    options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    subprocess.run(["openssl", "req", *options.split(), "-keyout", key, "-out", key], check=True, capture_output=True)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as proxy:
        proxy.daemon_threads, proxy.tls = True, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.tls.load_cert_chain(key)
        proxy.origin = f"https://localhost:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
