"""Usage: service_soak.py [MINUTES]. Runs `gst-npu serve` with eight cameras while viewers come and
go, and checks that its memory, threads and descriptors stay flat. The models are the tests' tiny
ones, so that the service's own work dominates."""

import json
import os
import random
import socket
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "pipelines"))
from product import Camera  # noqa: E402
from service import MIDDLE, NAME, Service, walk  # noqa: E402


def usage_of(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "megabytes": int(status["VmRSS"].split()[0]) / 1024,
        "threads": int(status["Threads"]),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
    }


def come_and_go(service, cameras, done):
    """Watches for a while, and sometimes leaves in the middle of a request."""
    while not done.wait(random.uniform(1, 8)):
        picture = f"/api/cameras/{random.choice(cameras)}/picture"
        for _ in range(random.randrange(30)):
            service.ask(picture)
        for path in ("/", "/metrics", "/api/status", "/api/people"):
            assert service.ask(path).status == 200
        for event in service.json("/api/events?limit=10")["events"]:
            service.ask(event.get("crop") or event.get("clip") or "/healthz")
        with socket.create_connection(("127.0.0.1", service.port)) as leaving:
            request = f"GET {picture} HTTP/1.1\r\nHost: localhost\r\n\r\n"
            leaving.sendall(request.encode()[: random.choice([0, 20, 1000])])
            time.sleep(random.choice([0, 0.3]))


def main(minutes):
    with Camera("red") as first, Camera("blue") as second:
        cameras = {f"file-{number}": {"uri": walk()} for number in range(4)}
        for number in range(4):
            cameras[f"rtsp-{number}"] = {"uri": (first, second)[number % 2].address}
        cameras["file-0"]["clips"] = cameras["rtsp-0"]["clips"] = {"before": 1, "after": 1}
        cameras["file-1"]["blur"] = "face"
        keys = {"pipeline": NAME + "people.db", "keep": {"megabytes": 4}}
        with Service(cameras=cameras, **keys) as service:
            service.wait_until_healthy().ask("/api/cameras/file-0/zones", "PUT", MIDDLE)
            done, samples = threading.Event(), []
            arguments = (service, list(cameras), done)
            viewers = [threading.Thread(target=come_and_go, args=arguments) for _ in range(3)]
            for viewer in viewers:
                viewer.start()
            for _ in range(int(minutes * 60)):
                time.sleep(1)
                samples.append(usage_of(service.process.pid))
                if len(samples) % 60 == 0:
                    # Memory rises and falls every ten seconds, so one sample would mislead.
                    minute = {
                        key: statistics.median(one[key] for one in samples[-60:])
                        for key in samples[0]
                    }
                    print(json.dumps(minute), file=sys.stderr, flush=True)
            assert all(viewer.is_alive() for viewer in viewers), service.log()
            done.set()
            for viewer in viewers:
                viewer.join()
            status = service.json("/api/status")["cameras"].values()
            print(
                {key: sum(one[key] for one in status) for key in ("frames", "dropped", "restarts")}
            )
            service.interrupt()

    # The first sixth is for warming up.
    sixth, flat = len(samples) // 6, True
    for key in samples[0]:
        values = [sample[key] for sample in samples]
        early, late = (
            statistics.median(values[sixth : 2 * sixth]),
            statistics.median(values[-sixth:]),
        )
        flat = flat and late <= 1.05 * early
        print(f"{key}: {early:.0f} in the second sixth, {late:.0f} in the last")
    return 0 if flat else "something grew by more than 5%"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(float(sys.argv[1]) if len(sys.argv) > 1 else 60))
