"""Usage: face_peer.py PEER MODELS CLIP

Runs another project's face pipeline on every frame of the clip, as its documents advise, on one
thread. Prints its CPU time for a frame, without loading or decoding, and the faces that it found.
"""

import contextlib
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2


def insightface(models, _size):
    import onnxruntime
    from insightface.app import FaceAnalysis

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as root:
        (pack := Path(root, "models/pack")).mkdir(parents=True)
        for name in "scrfd/scrfd_500m_kps.onnx", "mobilefacenet/mobilefacenet_foamliu.onnx":
            shutil.copy(f"{models}/{name}", pack)
        app = FaceAnalysis("pack", root, providers=["CPUExecutionProvider"])
        assert set(app.models) == {"detection", "recognition"}
        for model in app.models.values():
            model.session = onnxruntime.InferenceSession(model.model_file, options)
    app.prepare(ctx_id=0, det_size=(640, 640))
    return lambda frame: [(*f.bbox[:2], *(f.bbox[2:] - f.bbox[:2])) for f in app.get(frame)]


def opencv(models, size):
    detector = cv2.FaceDetectorYN.create(f"{models}/yunet/yunet_n_dynamic.onnx", "", size, 0.6)
    recogniser = cv2.FaceRecognizerSF.create(
        f"{models}/mobilefacenet/mobilefacenet_foamliu.onnx", ""
    )

    def run(frame):
        faces = detector.detect(frame)[1]
        for face in [] if faces is None else faces:
            recogniser.feature(recogniser.alignCrop(frame, face))
            yield face[:4]

    return run


def mediapipe(_models, _size):
    """It has no recogniser, so it only detects. Its full-range model is the one for a camera."""
    from mediapipe.python.solutions.face_detection import FaceDetection

    detector = FaceDetection(model_selection=1)

    def run(frame):
        height, width = frame.shape[:2]
        for face in detector.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).detections or []:
            box = face.location_data.relative_bounding_box
            yield box.xmin * width, box.ymin * height, box.width * width, box.height * height

    return run


def main(peer, models, clip):
    cv2.setNumThreads(1)
    video, frames = cv2.VideoCapture(clip), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    video.release()
    with contextlib.redirect_stdout(sys.stderr):
        make = {"insightface": insightface, "opencv": opencv, "mediapipe": mediapipe}[peer]
        run = make(models, frames[0].shape[1::-1])
    list(run(frames[0]))
    start = time.process_time()
    boxes = [list(run(frame)) for frame in frames]
    milliseconds = 1000 * (time.process_time() - start) / len(frames)
    found = [[{"label": "face", "box": [*map(float, box)]} for box in some] for some in boxes]
    print(json.dumps([milliseconds, found]))


if __name__ == "__main__":
    main(*sys.argv[1:])
