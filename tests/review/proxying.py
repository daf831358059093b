"""A proxy on loopback that puts a running ``crow review`` under a prefix."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PREFIX = "/user/ann%40lab/proxy/8765"


class Handler(BaseHTTPRequestHandler):
    def forward(self):
        """Keep the browser's Host, as jupyter-server-proxy does."""
        if not (path := self.path).startswith(PREFIX):
            return self.send_error(404)
        if self.server.strips:
            path = "/" + path.removeprefix(PREFIX).lstrip("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection(self.server.onward)) as connection:
            connection.request(self.command, path, body, dict(self.headers))
            answer = connection.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = forward

    def log_message(self, *arguments):
        pass


@contextmanager
def proxy_to(server, strips):
    """Yield the app's address at a proxy that ``strips`` the prefix, or passes it on."""
    address = urlsplit(server.address)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.onward, proxy.strips = address.netloc, strips
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}/?{address.query}"
        finally:
            proxy.shutdown()
