"""The history of `gst-npu serve`: only a user's act or limit erases it, and it stops no camera."""

import os
import random
import resource
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from machine import DAY, Disk, WallClock
from product import BLUE, RED, run, tool
from servers import Mosquitto, Running, wait_for
from service import DETECT, MIDDLE, NAME, Service, enrol, name_of, walk

IDLE = {"door": {"uri": "missing.mp4"}}
HISTORY = "site.data/history.db"


def sql(statement, *values):
    with closing(sqlite3.connect(HISTORY, timeout=30, isolation_level=None)) as history:
        return history.execute(statement, values).fetchall()


def add_events(count, days_old, crop_bytes=0):
    """Adds events, a millisecond apart, to the history of a service that has run before."""
    if not Path(HISTORY).exists():
        with Service(cameras=IDLE) as service:
            service.events()
            service.interrupt()
    sql(
        "WITH RECURSIVE step (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM step WHERE n < ?1)"
        " INSERT INTO events (camera, visit, time, since, json, blur, crop)"
        " SELECT 'door', (?2 + n) || '/1', ?2 + n, ?2 + n, json_object('event', 'left'), '',"
        " iif(?3, zeroblob(?3), NULL) FROM step",
        count,
        int(1000 * (time.time() - days_old * DAY)) - count,
        crop_bytes,
    )


def ids(service):
    found = []
    while page := service.json(f"/api/events?limit=1000&before={min(found, default=1 << 62)}")[
        "events"
    ]:
        found += [event["id"] for event in page]
    return sorted(found)


def wait_for_an_event(service):
    newest = service.json("/api/events?limit=1")
    wait_for(lambda: service.json("/api/events?limit=1") != newest)


def entered(service):
    return service.camera("door").get("zones", {}).get("middle", {}).get("entered")


def test_events_and_totals_outlast_a_kill_and_a_file_that_cannot_grow():
    config = {"cameras": {"door": {"uri": walk(), "pipeline": DETECT}}}
    with Service(**config) as service:
        service.wait_until_healthy().ask("/api/cameras/door/zones", "PUT", MIDDLE)
        wait_for(lambda: entered(service))
        shown = service.events()
        assert "another service uses" in run("gst-npu", "serve", "site.yaml", status=1).stderr

    with Service(**config) as service:
        assert service.events()[-len(shown) :] == shown
        service.wait_until_healthy()
        before = service.events("entered")
        no_limit = resource.RLIM_INFINITY
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, no_limit))
        wait_for(lambda: service.part("history")["state"] == "failing")
        assert service.json("/healthz")["status"] == "degraded"
        stored = service.events()
        assert stored[-len(shown) :] == shown
        service.wait_for_frames("door", 46)
        assert service.events() == stored
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (no_limit, no_limit))
        wait_for(lambda: service.json("/healthz")["status"] == "ok")
        # The visit that passed meanwhile has waited in memory.
        assert len(service.events("entered")) > len(before)
        wait_for(lambda: entered(service) == len(service.events("entered")))
        assert service.camera("door")["restarts"] == 0


def test_past_its_size_a_history_loses_clips_first_then_crops_and_events_last():
    add_events(1, days_old=3)
    add_events(1500, days_old=1, crop_bytes=2000)
    for _ in range(4):
        sql("INSERT INTO clips SELECT 'door', max(time), max(time), zeroblob(1e6) FROM events")
    kept = list(range(2, 1502))

    def shrink_to(megabytes):
        service.config["keep"]["megabytes"] = megabytes
        service.reload()
        wait_for(lambda: os.path.getsize(HISTORY) <= megabytes * (1 << 20))
        return sql("SELECT (SELECT count(*) FROM clips), count(crop) FROM events")[0]

    with Service(keep={"days": 2}, cameras=IDLE) as service:
        wait_for(lambda: ids(service) == kept)
        clips, crops = shrink_to(8)
        assert (crops, ids(service)) == (1500, kept) and 0 < clips < 4
        clips, crops = shrink_to(1)
        assert (clips, ids(service)) == (0, kept) and 0 < crops < 300
        assert "crop" in service.events()[0]
        add_events(10_000, days_old=0)
        assert shrink_to(1) == (0, 0)
        left = ids(service)
        assert len(left) > 3000 and left == list(range(left[0], 11_502))


@pytest.mark.parametrize("boots_in_1970", [False, True])
def test_nothing_is_erased_for_a_jump_of_the_clock_and_the_limit_holds_after_it(boots_in_1970):
    add_events(5, days_old=20)
    add_events(5, days_old=1)
    clock = WallClock()
    clock.set(1000 - time.time() if boots_in_1970 else 0)
    with Service(
        under=clock.under, cameras={"door": {"uri": walk(), "pipeline": DETECT}}
    ) as service:
        for ahead in (0,) if boots_in_1970 else (365 * DAY, 0):
            wait_for_an_event(service)
            clock.set(ahead)
        wait_for_an_event(service)
        shown = ids(service)
        assert shown == list(range(1, shown[-1] + 1))
        assert service.json("/healthz")["status"] == "degraded"
        assert "The clock has jumped" in service.part("clock")["error"]

        service.config["keep"] = {"days": 10}
        service.reload()
        wait_for(lambda: ids(service)[0] == 6)
        assert set(ids(service)) >= set(shown[5:])
        # Events with wrong times expire like any others.
        service.config["keep"] = {"days": 1 / DAY}
        service.reload()
        wait_for(lambda: not set(ids(service)) & set(shown))


@pytest.mark.parametrize("with_reserve", [True, False])
def test_a_history_prunes_its_way_out_of_a_full_disk(with_reserve):
    add_events(100, days_old=40, crop_bytes=20_000)
    add_events(100, days_old=1, crop_bytes=20_000)
    with Disk("disk", 8) as disk:
        for name in os.listdir("site.data") if with_reserve else ["history.db"]:
            if Path("site.data", name).is_file():
                shutil.copy(Path("site.data", name), disk.path)
        disk.fill()
        door = {"uri": walk(), "pipeline": DETECT}
        with Service(under=disk.under, data="disk", cameras={"door": door}) as service:
            wait_for(lambda: (now := ids(service))[0] == 101 and now[-1] > 200)
            assert ids(service)[:100] == list(range(101, 201))
            wait_for(lambda: service.json("/healthz")["status"] == "ok")
            assert service.camera("door")["restarts"] == 0
            service.interrupt()
        shutil.copy(disk.path / "history.db", HISTORY)
    assert sql("PRAGMA integrity_check") == [("ok",)]


def test_a_service_that_stops_on_a_full_disk_says_what_is_lost():
    door = {"uri": walk(), "pipeline": DETECT}
    with Disk("disk", 2) as disk:
        # The second starts on the full disk, with a camera that has no zones file yet.
        for name in ("door", "new"):
            with Service(under=disk.under, data="disk", cameras={name: door}) as service:
                service.wait_until_healthy().events()
                disk.fill()
                wait_for(lambda: service.part("history")["state"] == "failing")
                wait_for(lambda name=name: service.camera(name)["objects"])
                service.process.terminate()
                assert service.process.wait(30) == 1
                assert "disk is full" in service.until("events are lost")


@pytest.mark.parametrize("count", [60_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_requests_are_answered_while_most_events_expire(count, record_property):
    add_events(count, days_old=20)
    add_events(10, days_old=1)
    with Service(cameras=IDLE) as service:
        service.config["keep"] = {"days": 10}
        service.reload()
        waits, is_under_way = [], False
        while True:
            time.sleep(0.01)  # One address may make 500 requests a second.
            began = time.monotonic()
            assert service.json("/healthz")["parts"]["history"] == {"state": "ok"}
            has_first, has_last = (
                service.json(f"/api/events?limit=1&before={end}")["events"]
                for end in (2, count + 1)
            )
            waits.append(time.monotonic() - began)
            is_under_way |= bool(has_last and not has_first)
            if not has_last:
                break
        record_property("slowest_three_answers_s", round(max(waits), 2))
        assert is_under_way and len(ids(service)) == 10


@pytest.mark.parametrize("fault", ["cut short", "newer"])
def test_a_history_that_cannot_be_used_is_kept_and_stops_no_camera(fault):
    add_events(50, days_old=1, crop_bytes=2000)
    good = Path(HISTORY).read_bytes()
    if fault == "newer":
        sql("PRAGMA user_version = 2")
    else:
        os.truncate(HISTORY, len(good) - 8192)
    bad = Path(HISTORY).read_bytes()
    with Service(cameras={"door": {"uri": walk(), "pipeline": DETECT}}) as service:
        service.wait_until_healthy().ask("/api/cameras/door/zones", "PUT", MIDDLE)
        wait_for(lambda: service.camera("door")["zones"].get("middle", {}).get("count"))
        assert service.json("/healthz")["status"] == "degraded" and entered(service) is None
        assert ("Upgrade it" if fault == "newer" else "left as it is") in service.part("history")[
            "error"
        ]
        assert [service.ask(path).status for path in ("/", "/api/events")] == [200, 503]
        assert "zone_entries_total" not in service.ask("/metrics").body.decode()
        assert Path(HISTORY).read_bytes() == bad
        Path("backup.db").write_bytes(good)
        os.rename("backup.db", HISTORY)
        wait_for(lambda: entered(service))
        assert service.json("/healthz")["status"] == "ok" and len(ids(service)) > 50
        service.interrupt()


def test_totals_that_cannot_be_read_are_not_published_as_zero():
    os.mkdir("site.data")
    Path(HISTORY).write_text("damaged" * 100)
    with Mosquitto() as broker:
        broker.start()
        client = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "#", "-v"]
        keys = {"mqtt": f"mqtt://127.0.0.1:{broker.port}", "pipeline": DETECT}
        with (
            Running(*client) as listener,
            Service(cameras={"door": {"uri": walk()}}, **keys) as service,
        ):
            service.ask("/api/cameras/door/zones", "PUT", MIDDLE)
            listener.until("middle_entered/config")
            listener.until('events {"event":"left"')
    assert not [line for line in listener.all if "door/middle_entered " in line]


class Site:
    """A service, the mishaps that it meets, and the events that it has shown and must keep."""

    COLOURS = {"Ruby": RED, "Sky": BLUE}

    def __init__(self, seed, stack):
        self.random, self.stack = random.Random(seed), stack
        enrol("people.db", "Ruby", RED)
        shutil.copy("people.db", "early.db")
        enrol("people.db", "Sky", BLUE)
        shutil.copy("people.db", "late.db")
        self.clock, self.disk = WallClock(), stack.enter_context(Disk("disk", 16))
        add_events(5, days_old=3)
        add_events(5, days_old=0.9)
        shutil.copy(HISTORY, self.disk.path)
        # Each camera is named after the one person whom it sees.
        cameras = {
            name: {"uri": walk(f"{name}.mp4", colour)} for name, colour in self.COLOURS.items()
        }
        self.config = {
            "data": "disk",
            "keep": {"days": 4},
            "pipeline": NAME + "people.db",
            "cameras": cameras,
        }
        self.owed = {}
        self.start()
        wait_for(lambda: {"Ruby", "Sky"} <= set(map(name_of, self.service.events())))

    def start(self):
        under = self.disk.under + self.clock.under
        self.service = self.stack.enter_context(Service(under=under, **self.config))

    def check(self):
        if self.disk.is_full():
            self.service.wait_for_frames("Ruby", 15)
        else:
            wait_for_an_event(self.service)
        shown = {event["id"]: event for event in self.service.events()}
        assert [id for id, event in self.owed.items() if shown.get(id) != event] == []
        self.owed = shown

    def jump(self):
        self.clock.set(self.random.choice([365 * DAY, 5 * DAY, -5 * DAY, 1000 - time.time(), 0]))

    def fill_or_free_the_disk(self):
        self.disk.free() if self.disk.is_full() else self.disk.fill()

    def kill(self):
        time.sleep(self.random.uniform(0, 0.5))
        self.service.process.kill()
        self.service.process.wait()
        self.random.choice([self.jump, self.copy_a_gallery, lambda: None])()
        self.start()

    def reload(self):
        self.config.update(
            stall=self.random.uniform(20, 30), keep={"days": self.random.choice([1, 4])}
        )
        self.service.config.update(self.config)
        assert self.service.reload() == "reload: done\n"
        if self.config["keep"]["days"] == 1:
            wait_for(lambda: ids(self.service)[0] > 5)
            self.owed = {id: event for id, event in self.owed.items() if id > 5}

    def copy_a_gallery(self):
        whole = Path(self.random.choice(["early.db", "late.db"])).read_bytes()
        with open("people.db", "wb", buffering=0) as gallery:
            for start in range(0, len(whole), 8192):
                time.sleep(self.random.choice([0, 0.6]))
                gallery.write(whole[start : start + 8192])

    def remove_somebody(self):
        if not (people := tool("gallery", "list", "people.db")["people"]):
            return
        name = self.random.choice(people)["name"]
        if self.random.random() < 0.5:
            tool("gallery", "remove", "people.db", name)
        else:
            assert self.service.ask(f"/api/people?name={name}", "DELETE").status == 200
        wait_for(lambda: name not in map(name_of, self.service.events()))
        # A visit that begins before the cameras notice the removal may go too.
        self.service.wait_for_frames(name, 45)
        self.owed = {id: event for id, event in self.owed.items() if event.get("source") != name}


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 15))]
)
def test_no_sequence_of_mishaps_loses_an_event_that_was_shown(seed):
    with ExitStack() as stack:
        site = Site(seed, stack)
        mishaps = [
            site.jump,
            site.fill_or_free_the_disk,
            site.kill,
            site.reload,
            site.copy_a_gallery,
            site.remove_somebody,
        ]
        steps = mishaps + site.random.choices(mishaps, k=2 if seed < 3 else 20)
        site.random.shuffle(steps)
        for step in [site.disk.free, *steps, site.disk.free]:
            print(step.__name__)
            step()
            site.check()
        site.service.interrupt()
        shutil.copy(site.disk.path / "history.db", HISTORY)
    assert sql("PRAGMA integrity_check") == [("ok",)]


def test_a_backup_that_is_restored_under_a_running_service_keeps_its_own_ages():
    with Service(cameras={"door": {"uri": walk(), "pipeline": DETECT}}) as service:
        wait_for(service.events)
        service.interrupt()
    # The service that wrote this backup has been stopped for a year in all.
    year = 365 * DAY * 1000
    sql("UPDATE clock SET running_time = running_time - ?", year)
    sql("REPLACE INTO epochs (first_event, skew) VALUES (1, ?)", year)
    kept = [row[0] for row in sql("SELECT id FROM events ORDER BY id")]
    shutil.move("site.data", "backup")
    with Service(cameras=IDLE) as service:
        service.events()
        with (
            closing(sqlite3.connect("backup/history.db")) as backup,
            closing(sqlite3.connect(HISTORY, timeout=30)) as history,
        ):
            backup.backup(history)
        service.config["cameras"] = {"door": {"uri": "walk.mp4", "pipeline": DETECT}}
        service.reload()
        wait_for(lambda: max(ids(service), default=0) > kept[-1])
        assert ids(service)[: len(kept)] == kept
