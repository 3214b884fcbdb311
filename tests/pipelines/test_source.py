"""npusrc, with files and with real servers on loopback."""

import signal
import struct
import zlib
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from crowds import save
from network import FRAMINGS, logins_in, mjpeg_camera, red_jpeg, relay, web_server
from PIL import Image
from product import RED, Camera, decoded, launch, launch_fault, parse_lines, portrait, profile, run
from servers import Running, Server, own_certificate, wait_for
from service import walk
from test_upright import SQUARES, assert_upright, upright

PUBLISH = "npupublish ! fakesink"
# gst-launch-1.0 -m prints each message in pieces, so a line of results could land inside one.
SAVE = "npupublish location=frames.jsonl"


def saved_frames():
    text = Path("frames.jsonl").read_text()
    return parse_lines(text[: text.rfind("\n") + 1])


def frames_of(uri, stages=SQUARES):
    return launch(f"npusrc uri={uri} ! {stages} ! {PUBLISH}")


def first_frames(uri, count=5):
    """They must come without a warning, and with times that go forward."""
    frames = frames_of(uri, f"identity eos-after={count + 1} ! {SQUARES}")
    assert len(frames) == count and all(frame["objects"] for frame in frames)
    assert all(one["pts"] < other["pts"] for one, other in pairwise(frames))
    return frames


def results(frames):
    return [(frame["pts"], frame["objects"]) for frame in frames]


def test_a_video_gives_what_decodebin_gives_by_path_by_uri_and_over_http():
    video = Path(walk()).rename("a b#%20.mp4").resolve()
    expected = results(launch(f"{decoded(video)} ! npupyramid ! {SQUARES} ! {PUBLISH}"))
    assert len(expected) == 40
    for uri in video, video.as_uri():
        assert results(frames_of(f"'{uri}'")) == expected
    launch(f"filesrc location='{video}' ! qtdemux ! mp4mux faststart=true ! filesink location=b")
    with web_server("video/mp4", Path("b").read_bytes()) as address:
        assert results(frames_of(address)) == results(frames_of("b"))


def test_a_photograph_is_upright_from_a_file_and_from_a_server():
    assert_upright(*frames_of(save(upright(), "a.jpg", 6)))
    with web_server("image/jpeg", Path("a.jpg").read_bytes()) as address:
        assert_upright(*frames_of(f"{address} snapshot-interval=0"))


def test_a_video_is_upright_and_has_square_pixels():
    launch(
        "videotestsrc num-buffers=2 ! video/x-raw,format=I420,width=160,height=240,"
        "pixel-aspect-ratio=2/1 ! taginject tags=image-orientation=rotate-90 ! jpegenc"
        " ! matroskamux ! filesink location=wide.mkv"
    )
    assert [frame["width"] for frame in frames_of("wide.mkv")] == [320, 320]
    video = bytearray(Path(walk()).read_bytes())
    matrix = video.rindex(b"tkhd") + 44
    video[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("turned.mp4").write_bytes(video)
    frames = frames_of("turned.mp4", f"npupyramid ! {SQUARES}")
    assert {(frame["width"], frame["height"]) for frame in frames} == {(240, 320)}


def test_a_folder_gives_its_photographs_in_order_and_names_one_that_is_damaged():
    portrait("photos/e.png", (RED, 10, 10, 50), size=(100, 80))
    for name, orientation in {"a.jpg": 6, "b.png": 1, "c.webp": 3}.items():
        save(upright(), f"photos/{name}", orientation)
    for name in "d.jpg", ".hidden.jpg", "notes.txt":
        Path("photos", name).write_text("no picture")
    with Running.launch(
        f"-m npusrc uri=photos ! queue ! npupyramid ! {SQUARES} ! {SAVE} ! fakesink"
    ) as line:
        assert line.process.wait(60) == 0
    *turned, small = saved_frames()
    assert [frame["pts"] for frame in saved_frames()] == [0, 1, 2, 3] and small["width"] == 100
    for frame in turned:
        assert_upright(frame)
    (warning,) = (said for said in line.all if said.startswith("WARNING"))
    assert "photos/d.jpg" in warning
    assert "location=(string)photos/e.png, pts=(guint64)3000000000" in "".join(line.all)


def test_blur_searches_as_many_ways_up_as_it_does_behind_decodebin():
    def runs(source):
        line = f"{source} ! queue ! npupyramid ! {SQUARES} ! npuoverlay blur=face ! fakesink"
        return profile(line)["models"][0]["running"]["count"]

    Path("photos").mkdir()
    still, turned = save(upright(), "photos/a.jpg", 1), save(upright(), "photos/b.jpg", 6)
    expected = {
        file: runs(f"filesrc location={file} ! decodebin ! videoconvert")
        for file in (still, turned, walk())
    }
    assert expected[still] > expected[turned]
    assert {file: runs(f"npusrc uri={file}") for file in expected} == expected
    assert runs("npusrc uri=photos") == expected[still] + expected[turned]
    with web_server("image/jpeg", Path(still).read_bytes()) as address:
        assert runs(f"npusrc uri={address} snapshot-interval=0") == expected[still]
    with mjpeg_camera() as address:
        assert runs(f"npusrc uri={address} ! identity eos-after=2") == expected[turned]


def short_video(muxer):
    launch(
        "videotestsrc num-buffers=3 pattern=red ! video/x-raw,format=I420 ! x264enc tune=zerolatency"
        f" ! {muxer} ! filesink location=short"
    )
    return Path("short").read_bytes()


def test_blur_searches_turned_in_a_stream_that_may_be_a_camera_or_a_file():
    def runs(source):
        stages = f"queue ! npupyramid ! {SQUARES} ! npuoverlay blur=face"
        return profile(f"{source} ! {stages} ! fakesink")["models"][0]["running"]["count"]

    video = short_video("flvmux streamable=true")
    with web_server("video/x-flv", lambda: [video]) as address:
        of_one_frame = runs(f"npusrc uri={address} ! identity eos-after=2")
    assert 3 * of_one_frame == runs("npusrc uri=short")


@pytest.mark.parametrize("muxer", ["mp4mux faststart=true", "matroskamux", "flvmux"])
def test_a_video_that_states_its_duration_ends_though_its_server_gives_no_length(muxer):
    video = short_video(muxer)
    with web_server("video/x", lambda: [video]) as address:
        assert len(frames_of(f"{address} reconnect=never")) == 3


def test_a_fragmented_mp4_stream_is_a_camera():
    video = short_video("mp4mux fragment-duration=30 streamable=true")
    with web_server("video/mp4", lambda: [video]) as address:
        assert "has ended" in launch_fault(f"npusrc uri={address} reconnect=never ! fakesink")


def test_a_motion_jpeg_file_on_a_server_ends():
    with web_server("video/x-motion-jpeg", 3 * red_jpeg()) as address:
        assert len(frames_of(f"{address} reconnect=never")) == 3


def test_a_gif_gives_one_frame_and_ends():
    for name in "a.jpg", "b.gif", "c.jpg":
        portrait(f"photos/{name}", (RED, 10, 10, 50))
    assert [len(frame["objects"]) for frame in frames_of("photos")] == [1, 1, 1]
    assert len(frames_of("photos/b.gif")) == 1
    with web_server("image/gif", Path("photos/b.gif").read_bytes()) as address:
        assert address in launch_fault(f"npusrc uri={address} ! fakesink")


def test_an_mp4_that_is_cut_before_its_index_is_named_every_time():
    video = short_video("mp4mux")
    Path("cut").mkdir()
    # A folder opens each file while the pipeline plays, which is when an error is easily lost.
    for number in range(20):
        Path(f"cut/{number}.jpg").write_bytes(video[: video.index(b"moov") - 40])
    portrait("cut/!first.png")
    with Running.launch("npusrc uri=cut ! fakesink") as line:
        assert line.process.wait(60) == 0
    assert sum("no playable streams" in said for said in line.all) == 20


def test_a_16_bit_png_keeps_its_colours():
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    pixels = np.array(Image.open(portrait("8.png", (RED, 10, 10, 50)))).repeat(2, axis=2)
    png = (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBxxx", 320, 240, 16, 2))
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)))
        + chunk(b"IEND", b"")
    )
    Path("16.png").write_bytes(png)
    with web_server("image/png", png) as address:
        for number, uri in enumerate(["8.png", "16.png", f"{address} snapshot-interval=0"]):
            launch(f"npusrc uri={uri} ! filesink location={number}.nv12")
    expected, *others = (Path(f"{number}.nv12").read_bytes() for number in range(3))
    assert expected and others == [expected, expected]


@pytest.mark.parametrize("name", ["a.bmp", "a.tif"])
def test_a_bmp_or_a_tiff_gives_what_a_png_gives(name):
    expected = results(frames_of(portrait("a.png", (RED, 10, 10, 50))))
    assert expected[0][1]
    assert [one["objects"] for one in frames_of(portrait(name, (RED, 10, 10, 50)))] == [
        expected[0][1]
    ]


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", mode) for mode in ("RGBA", "LA", "P")]
    + [("a.webp", "RGBA"), ("a.tif", "RGBA"), ("a.gif", "RGBA")],
)
def test_what_is_transparent_in_a_photograph_becomes_white(name, mode):
    alphas = [255, 0] if name == "a.gif" else [255, 128, 0]
    pixels = np.zeros((32, 32 * len(alphas), 4), np.uint8)
    pixels[..., 3] = np.repeat(alphas, 32)
    Path("photos").mkdir()
    Image.fromarray(pixels).convert(mode).save(f"photos/{name}", lossless=True, exact=True)
    for uri in "photos", f"photos/{name}":
        launch(f"npusrc uri={uri} ! filesink location=shown.nv12")
        first_row = np.fromfile("shown.nv12", np.uint8, pixels.shape[1])
        assert np.allclose(first_row[16::32], 255 - np.array(alphas), atol=2)


def test_no_frame_follows_once_the_elements_downstream_have_ended():
    launch(
        "videotestsrc num-buffers=30 ! x264enc bframes=3 b-adapt=false ! mp4mux"
        " ! filesink location=a.mp4"
    )
    assert len(frames_of("a.mp4", "identity eos-after=3")) == 2


def test_photographs_of_any_format_keep_their_colours_in_a_jpeg():
    colours = [(200, 30, 30), (0, 0, 0), (30, 200, 30), (255, 255, 255)]
    Path("photos").mkdir()
    for name, colour in zip(["0.png", "1.bmp", "2.jpg", "3.png"], colours, strict=True):
        Image.new("RGB", (1280, 720), colour).save(f"photos/{name}")
    launch("npusrc uri=photos ! npupyramid ! jpegenc ! multifilesink location=%d.jpg")
    saved = [Image.open(f"{number}.jpg").getpixel((99, 99)) for number in range(4)]
    assert np.allclose(saved, colours, atol=4)


def test_a_photograph_that_is_cut_short_or_is_none_is_refused():
    Image.effect_noise((320, 240), 50).save("whole.jpg")
    Path("cut.jpg").write_bytes(Path("whole.jpg").read_bytes()[:9000])
    assert "cut short" in launch_fault("npusrc uri=cut.jpg ! fakesink")
    Path("none.jpg").write_bytes(bytes(2000))
    assert "Expected a video, or a photograph" in launch_fault("npusrc uri=none.jpg ! fakesink")


def test_a_cmyk_photograph_is_called_one():
    Image.new("CMYK", (320, 240)).save("print.jpg", icc_profile=bytes(500_000))
    assert "has CMYK colours" in launch_fault("npusrc uri=print.jpg ! fakesink")


def test_an_mp4_whose_video_is_skipped_for_its_long_sound_gets_that_cause():
    short_video("mp4mux name=mux audiotestsrc num-buffers=100 ! lamemp3enc ! mux. mux.")
    assert "a fifth of its sound" in launch_fault("npusrc uri=short ! fakesink")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_an_http_password_may_have_an_accent(encoding):
    with web_server("image/jpeg", red_jpeg(), "admin:café".encode(encoding)) as address:
        first_frames(address.replace("//", "//admin:café@") + " snapshot-interval=0.05", 2)
        wrong = address.replace("//", "//admin:thé@")
        assert "refuses this user name or password" in launch_fault(
            f"npusrc uri={wrong} ! fakesink"
        )


def test_a_web_page_is_called_one():
    with web_server("text/html", b"<html><body>Please log in.</body></html>") as address:
        assert "this is a web page" in launch_fault(f"npusrc uri={address} ! fakesink")


def test_what_cannot_be_read_is_an_error_that_names_it():
    Path("empty").mkdir()
    Path("text.mp4").write_text("This is no video.\n" * 20)
    launch("audiotestsrc num-buffers=5 ! wavenc ! filesink location=sound.wav")
    assert "uri is not set" in launch_fault("npusrc ! fakesink")
    with Server() as closed:
        for uri, cause in {
            "missing.mp4": "no camera or file at missing.mp4",
            "empty": "empty has no photographs",
            "text.mp4": "text.mp4: ",
            "sound.wav": "sound.wav: it has no video",
            "/dev/video99": "/dev/video99: ",
            "rtps://127.0.0.1/a": "reads rtps://",
            f"rtsp://127.0.0.1:{closed.port}/a": "Failed to connect",
            f"http://127.0.0.1:{closed.port}/a": "connection",
        }.items():
            assert cause in launch_fault(f"npusrc uri={uri} ! fakesink")


@pytest.mark.parametrize("framing", FRAMINGS)
def test_motion_jpeg_plays_however_it_is_framed(framing):
    with mjpeg_camera(framing) as address:
        first_frames(address)


def test_a_snapshot_address_is_asked_at_intervals():
    with web_server("image/jpeg", red_jpeg()) as address:
        frames = first_frames(f"{address} snapshot-interval=0.2", 8)
    assert frames[-1]["pts"] > 7 * 0.2 - 0.01


def test_a_stream_that_ends_is_reconnected_and_its_recording_plays():
    record = "videoconvert ! x264enc tune=zerolatency ! mp4mux ! filesink location=out.mp4"
    with mjpeg_camera(pictures=4) as address:
        with Running.launch(f"-m npusrc uri={address} ! {SAVE} ! {record}") as line:
            line.until(f"{address}: the stream has ended (trying again)")
            line.until("npu-warning-ended")
            wait_for(lambda: len(saved_frames()) > 6)
            line.interrupt()
        assert "the stream has ended" in launch_fault(
            f"npusrc uri={address} reconnect=never ! fakesink"
        )
    assert len(frames_of("out.mp4")) == len(saved_frames())


def test_an_http_stream_with_times_of_its_own_goes_on_in_time_after_a_reconnection():
    launch(
        "videotestsrc num-buffers=6 pattern=red ! video/x-raw,format=I420 ! x264enc tune=zerolatency"
        " ! flvmux streamable=true ! filesink location=a.flv"
    )
    with (
        web_server("video/x-flv", lambda: [Path("a.flv").read_bytes()]) as address,
        Running.launch(f"npusrc uri={address} ! {PUBLISH}") as line,
    ):
        line.until('{"frame":11,')
    steps = np.diff([frame["pts"] for frame in line.frames()[:12]])
    assert np.delete(steps, 5) == pytest.approx(1 / 30, abs=0.002) and steps[5] > 0.03


def test_an_rtsp_camera_is_awaited_and_taken_back_after_it_dies_or_freezes():
    def wait_for_a_frame():
        before = len(saved_frames())
        wait_for(lambda: len(saved_frames()) > before)

    with Server() as unused:
        camera = Camera("red")
        camera.port = unused.port
    source = f"npusrc uri=rtsp://127.0.0.1:{camera.port}/camera reconnect=always stall=1"
    with Running.launch(f"-m {source} ! {SAVE} ! fakesink") as line:
        line.until("Failed to connect")
        with camera:
            line.until("npu-warning-ended")
        line.until("(trying again)")
        with camera:
            line.until("npu-warning-ended")
            wait_for_a_frame()
            camera.server.send_signal(signal.SIGSTOP)
            line.until("no frame for 1 s")
            camera.server.send_signal(signal.SIGCONT)
            line.until("npu-warning-ended")
            wait_for_a_frame()
            line.interrupt()
    assert all(one["pts"] < other["pts"] for one, other in pairwise(saved_frames()))


def test_a_slow_pipeline_is_no_stall_of_its_camera():
    with mjpeg_camera() as address:
        slow = "identity eos-after=3 ! identity sleep-time=1500000"
        assert len(frames_of(f"{address} stall=1 reconnect=never", slow)) == 2


@pytest.mark.parametrize("password", ["s3@127.0.0.1:1#cr3t", "s3/cr3t?100%"])
def test_a_password_may_be_written_as_it_is_or_escaped_and_is_never_shown(password):
    with Camera("red", "--password", password) as camera:
        for written in password, quote(password, safe=""):
            uri = camera.address.replace("//", f"//admin:{written}@")
            with Running.launch(f"-v -m npusrc uri={uri} ! {PUBLISH}") as line:
                line.until('{"frame"')
                assert "cr3t" not in line.interrupt()


def test_a_wrong_password_is_named_and_tried_only_once():
    with Camera("red", "--password", "right") as camera, relay(camera) as (address, sent):
        source = f"npusrc uri={address.replace('//', '//admin:wrong@')}"
        assert "refuses this user name or password" in launch_fault(f"{source} ! fakesink")
        assert logins_in(sent) == 1
        with Running.launch(f"{source} reconnect=always ! fakesink") as line:
            line.until("trying again in 30 minutes")
            line.interrupt()
        assert logins_in(sent) == 2
        assert "wants a user name" in launch_fault(f"npusrc uri={address} ! fakesink")


def test_a_cameras_own_certificate_is_named_and_can_be_pinned():
    with Camera("red", "--tls", *own_certificate()) as camera:
        uri = camera.address.replace("rtsp", "rtsps")
        shown = run(*"openssl x509 -in cert.pem -noout -fingerprint -sha256".split()).stdout
        fingerprint = shown.strip().split("=")[1]
        for pin in "", f"fingerprint={'0' * 64}":
            said = launch_fault(f"npusrc uri={uri} {pin} ! fakesink")
            assert "not trusted" in said and fingerprint.replace(":", "").lower() in said
        first_frames(f"{uri} fingerprint={fingerprint}")


def test_tracks_of_metadata_and_sound_are_left_alone():
    with (
        Camera("red", "--more-tracks") as camera,
        Running.launch(f"npusrc uri={camera.address} ! {PUBLISH}") as line,
    ):
        line.until('{"frame":5,')
        assert "WARNING" not in line.interrupt()


@pytest.mark.parametrize("scheme", ["rtsp", "rtspt"])
def test_a_network_that_drops_udp_needs_no_setting(scheme):
    with Camera("red") as camera, relay(camera) as (address, sent):
        uri = address.replace("rtsp", scheme)
        with Running.launch(f"npusrc uri={uri} ! {PUBLISH}") as line:
            line.until('{"frame":5,')
            assert "WARNING" not in line.interrupt()
    assert (b"client_port" in b"".join(sent)) == (scheme == "rtsp")


def test_a_photograph_past_the_largest_frame_is_scaled_down():
    Image.new("RGB", (10_000, 100)).save("wide.jpg")
    (frame,) = frames_of("wide.jpg", "identity")
    assert (frame["width"], frame["height"]) == pytest.approx((8192, 82), abs=1)
