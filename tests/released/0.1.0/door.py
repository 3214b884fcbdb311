#!/usr/bin/python3
"""A door camera. It greets those it knows, and keeps the best picture of each visit in FOLDER.

Type "enrol NAME" to learn the largest face in view, and "forget NAME" to erase someone. Ctrl-C ends it.
"""

import argparse
import signal
import sys
import time
from pathlib import Path
from typing import Any

import gi  # type: ignore[import-not-found]

gi.require_versions({"Gst": "1.0", "GstNpu": "1.0", "GstVideo": "1.0"})
from gi.repository import GLib, Gst, GstNpu, GstVideo  # type: ignore[import-not-found] # noqa: E402


class Door:
    def __init__(self, options: argparse.Namespace) -> None:
        self.gallery = GstNpu.Gallery.open(options.gallery)
        self.folder: Path = options.folder
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.pipeline = Gst.parse_launch(
            f"{options.source} ! decodebin ! videoconvert ! npupyramid"
            f' ! npuinfer model="{options.detector}" leaky=true ! npupostproc'
            " ! nputracker ! npuresizer refresh-interval=15"
            f' ! npuinfer model="{options.embedder}" ! npupostproc'
            " ! npumatch name=match ! npupublish mode=none ! appsink name=sink emit-signals=true"
        )
        self.pipeline.get_by_name("match").props.gallery = options.gallery
        self.pipeline.get_by_name("sink").connect("new-sample", self.on_frame)
        self.loop = GLib.MainLoop()
        self.failed = False
        self.largest_face: Any = None
        self.snapshots: dict[
            int, tuple[float, Any]
        ] = {}  # By track: its face's width, and the picture.

    def on_frame(self, sink: Any) -> Any:
        if not (sample := sink.emit("pull-sample")):
            return Gst.FlowReturn.OK
        frame = sample.get_buffer()
        faces = [
            GstNpu.buffer_get_object(frame, i) for i in range(GstNpu.buffer_get_n_objects(frame))
        ]
        self.largest_face = max(faces, key=lambda face: face.get_box().width, default=None)
        for face in faces:
            track, width = face.get_track(), face.get_box().width
            if track >= 0 and width >= 1.1 * self.snapshots.get(track, (0, None))[0]:
                # A copy, since the camera wants its buffer back.
                self.snapshots[track] = width, Gst.Sample.new(frame.copy_deep(), sample.get_caps())
        return Gst.FlowReturn.OK

    def end_visit(self, track: int, name: str) -> None:
        _, picture = self.snapshots.pop(track, (0, None))
        if not picture:
            return
        jpeg = GstVideo.video_convert_sample(
            picture, Gst.Caps.new_empty_simple("image/jpeg"), 10 * Gst.SECOND
        )
        # A name could be any text, so it stays out of the path.
        path = self.folder / time.strftime(f"%Y%m%dT%H%M%SZ-{track}.jpg", time.gmtime())
        path.write_bytes(jpeg.get_buffer().extract_dup(0, jpeg.get_buffer().get_size()))
        print(f"{name} left: {path}", flush=True)

    def on_event(self, fields: Any) -> None:
        event, name = fields.get_string("event"), fields.get_string("name") or "A stranger"
        if event == "left":
            self.end_visit(fields.get_value("track"), name)
        elif event in ("appeared", "named"):
            print(f"Hello, {name}" if event == "named" else "Someone is at the door", flush=True)

    def on_message(self, _bus: Any, message: Any) -> None:
        if message.has_name("npu-event"):
            self.on_event(message.get_structure())
        elif message.type == Gst.MessageType.LATENCY:
            self.pipeline.recalculate_latency()
        elif message.type == Gst.MessageType.WARNING:
            print(message.parse_warning()[0].message, file=sys.stderr)
        elif message.type == Gst.MessageType.ERROR:
            print(message.parse_error()[0].message, file=sys.stderr)
            self.failed = True
        if self.failed or message.type == Gst.MessageType.EOS:
            self.loop.quit()

    def on_command(self, channel: Any, _condition: Any) -> bool:
        if not (line := channel.readline()):
            return False
        verb, _, name = line.strip().partition(" ")
        try:
            if verb == "enrol" and (face := self.largest_face):
                self.gallery.enrol(name, face)
                print(f"Enrolled {name}", flush=True)
            elif verb == "forget":
                print(f"Forgot {self.gallery.remove(name)} views of {name}", flush=True)
            else:
                print(
                    "Nobody is in view"
                    if verb == "enrol"
                    else "Expected: enrol NAME, or forget NAME",
                    file=sys.stderr,
                )
        except GLib.Error as error:
            print(error.message, file=sys.stderr)
        return True

    def on_signal(self) -> None:
        """The end of the stream ends the visits that are under way, so their pictures are kept."""
        self.pipeline.send_event(Gst.Event.new_eos())

    def run(self) -> bool:
        bus = self.pipeline.get_bus()
        bus.add_signal_watch()
        bus.connect("message", self.on_message)
        typed = GLib.IOChannel.unix_new(sys.stdin.fileno())
        GLib.io_add_watch(typed, GLib.PRIORITY_DEFAULT, GLib.IO_IN | GLib.IO_HUP, self.on_command)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.on_signal())
        self.pipeline.set_state(Gst.State.PLAYING)
        self.loop.run()
        self.pipeline.set_state(Gst.State.NULL)
        return not self.failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gallery")
    parser.add_argument("folder", type=Path)
    for argument, default in {
        "source": "v4l2src",
        "detector": "retinaface",
        "embedder": "mobilefacenet",
    }.items():
        parser.add_argument(argument, nargs="?", default=default)
    Gst.init(None)
    try:
        sys.exit(0 if Door(parser.parse_args()).run() else 1)
    except GLib.Error as fault:
        sys.exit(fault.message)
