"""HTTP cameras on loopback, and a relay that stands for the network before an RTSP camera."""

import base64
import io
import re
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer

from PIL import Image

# What cameras send for each picture, after a header that names the boundary "cut".
FRAMINGS = {
    "well formed": b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n",
    "boundary last": b"Content-Type: image/jpeg\r\nContent-Length: SIZE\r\n\r\nJPEG\r\n--cut\r\n",
    "other boundary, no length": b"--other\nContent-type: image/jpeg\n\nJPEG\n",
    "wrong length": b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: 9\r\n\r\nJPEG\r\n",
    "no headers": b"JPEG\r\n--cut\r\n",
}


def red_jpeg():
    file = io.BytesIO()
    Image.new("RGB", (320, 240), "red").save(file, "JPEG")
    return file.getvalue()


@contextmanager
def serving(server):
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def web_server(content_type, body, login=None):
    """Gives the address. `body` is bytes, or a function that yields a stream's pieces. `login` is
    the bytes USER:PASSWORD that it asks for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (
                login
                and self.headers["Authorization"] != f"Basic {base64.b64encode(login).decode()}"
            ):
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.send_header("Content-Length", 0)
                self.end_headers()
                return
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            if not callable(body):
                self.send_header("Content-Length", len(body))
            self.end_headers()
            with suppress(OSError):
                for piece in body() if callable(body) else [body]:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port:
        yield f"http://127.0.0.1:{port}/camera"


def mjpeg_camera(framing="well formed", pictures=6000):
    """It sends twenty pictures a second, and hangs up after that many."""
    picture = red_jpeg()
    part = FRAMINGS[framing].replace(b"SIZE", b"%d" % len(picture)).replace(b"JPEG", picture)

    def parts():
        for _ in range(pictures):
            yield part
            time.sleep(0.05)

    return web_server("multipart/x-mixed-replace;boundary=cut", parts)


@contextmanager
def relay(camera):
    """Gives an address for the camera by which no UDP arrives, and a list of what clients send."""
    sent = []

    class Handler(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", camera.port)) as far, suppress(OSError):
                while True:
                    (ready, *_), _, _ = select.select([self.request, far], [], [])
                    if not (data := ready.recv(65536)):
                        return
                    if ready is far:
                        self.request.sendall(data)
                    else:
                        sent.append(data)
                        far.sendall(re.sub(rb"client_port=\d+-\d+", unread_ports, data))

    with (
        socket.socket(type=socket.SOCK_DGRAM) as unread,
        serving(ThreadingTCPServer(("127.0.0.1", 0), Handler)) as port,
    ):
        unread.bind(("127.0.0.1", 0))
        unread_ports = b"client_port=%d-%d" % ((unread.getsockname()[1],) * 2)
        yield f"rtsp://127.0.0.1:{port}/camera", sent


def logins_in(sent):
    return b"".join(sent).count(b"Authorization:")
