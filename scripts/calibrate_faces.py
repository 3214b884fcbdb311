"""Usage: calibrate_faces.py FOLDER MODEL...

Fits the keys `impostors` and `nuisance` of each face embedder's card, and prints them. FOLDER has a
folder of pictures for each person, with the face in the middle, as LFW has. Only half of the people
are used, so that tests/benchmarks/names.py can report on the others.

The faults here are deliberately not those of `gst-npu eval --condition`. The models run in the
real elements, so gst-launch-1.0 must find them. It needs OpenCV's and PyTorch's Python packages.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np
import torch
from lfw_halves import fitting_people

Array = Any
Random = Any
# Where the eyes, the nose and the mouth's corners lie in an aligned crop.
TEMPLATE = np.array(
    [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]
)
CROP = 112
SIDE = 250
PICTURES_IN_CONDITION = 260

# These were chosen by fitting on half of the fitting people, and measuring on the rest.
TRAITS = 24
ALLOWANCE = 0.2
# Poor strangers are held to this share of the threshold, since enrolment averages two views.
MARGIN = 0.9
# The weights in the loss: of what a good face loses against a poor view and against itself, and of
# the traits' distance from where they started.
POOR_VIEW_COST, GOOD_VIEW_COST, CHANGE_COST = 16, 10, 0.025
STEPS = 800


def frames_of(pictures: Iterable[Array], size: tuple[int, int], stages: str) -> list[Any]:
    """Sends BGR pictures of that width and height through the elements, and returns the results of each."""
    with tempfile.NamedTemporaryFile("r") as results:
        line = (
            f"fdsrc blocksize=1000000 ! rawvideoparse format=bgrx width={size[0]} height={size[1]} ! videoconvert"
            f" ! npupyramid ! {stages} ! npupublish embeddings=true location={results.name} ! fakesink"
        )
        with subprocess.Popen(
            ["gst-launch-1.0", "-q", *line.split()], stdin=subprocess.PIPE
        ) as run:
            assert run.stdin
            for picture in pictures:
                run.stdin.write(cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA).tobytes())
        if run.returncode != 0:
            raise SystemExit(f"this line failed: {line}")
        return [json.loads(frame) for frame in Path(results.name).read_text().splitlines()]


def central(faces: list[Any]) -> Any:
    def distance(face: Any) -> float:
        x, y, width, height = face["box"]
        return float(np.hypot(x + width / 2 - SIDE / 2, y + height / 2 - SIDE / 2))

    return min(faces, key=distance)


def alignment(landmarks: Array) -> Array:
    """The rotation, scaling and shift that best take the landmarks to the template."""
    source, target = landmarks @ [1, 1j], TEMPLATE @ [1, 1j]
    turn, shift = np.linalg.lstsq(np.stack([source, np.ones(5)], 1), target, rcond=None)[0]
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def levels(picture: Array) -> Array:
    return np.clip(picture, 0, 255).astype(np.uint8)


def covered(
    picture: Array, face: Array, outlines: list[Array], colour: Array, random: Random
) -> Array:
    """Draws shapes that are given in the crop's coordinates. Half of them are shaded like cloth."""
    to_picture = cv2.invertAffineTransform(alignment(face))
    cover = np.zeros(picture.shape[:2], np.uint8)
    for outline in outlines:
        cv2.fillPoly(cover, [np.int32(cv2.transform(outline[None], to_picture))], 255, cv2.LINE_AA)
    shading = cv2.resize(random.normal(1, random.choice([0, 0.15]), (40, 10)), (SIDE, SIDE))
    cloth = levels(shading[..., None] * colour)
    opacity = cover.astype(np.float32) / 255
    return cv2.blendLinear(cloth, picture, opacity, 1 - opacity)


def masked(picture: Array, face: Array, strength: float, random: Random) -> Array:
    top = 76 - 18 * strength
    outline = [[16, top + 6], [56, top], [96, top + 6], [92, 100], [72, 122], [40, 122], [20, 100]]
    colour = random.uniform(10, 240) + random.normal(0, 35, 3)
    return covered(picture, face, [outline + random.normal(0, 3, (7, 2))], colour, random)


def in_sunglasses(picture: Array, face: Array, strength: float, random: Random) -> Array:
    angles = np.linspace(0, 2 * np.pi, 20)
    radii = np.array([13, 8]) + 6 * strength + random.normal(0, 1.5, 2)
    lens = np.stack([np.cos(angles), np.sin(angles)], 1) * radii + random.normal(0, 1.5, 2)
    bar = np.array([[18.0, 46], [94, 46], [94, 49], [18, 49]])
    shapes = [lens + TEMPLATE[0], lens + TEMPLATE[1], bar]
    return covered(picture, face, shapes, random.uniform(0, 45, 3), random)


def in_a_cap(picture: Array, face: Array, strength: float, random: Random) -> Array:
    brim = 34 + 16 * strength
    outline = [[4, brim], [56, brim - 3], [108, brim], [100, -15], [12, -15]]
    colour = random.uniform(10, 200) + random.normal(0, 35, 3)
    return covered(picture, face, [outline + random.normal(0, 2, (5, 2))], colour, random)


def half_hidden(picture: Array, face: Array, strength: float, random: Random) -> Array:
    """Something, such as a hand or a door, hides one side."""
    edge = 80 - 26 * strength
    outline = np.array([[edge, 25], [120, 15], [120, 125], [edge, 118]]) + random.normal(
        0, 5, (4, 2)
    )
    if random.random() < 0.5:
        outline[:, 0] = CROP - outline[:, 0]
    colour = random.uniform(0.2, 1.2) * np.array([130, 150, 190]) + random.normal(0, 15, 3)
    return covered(picture, face, [outline], colour, random)


def blocky(picture: Array, face: Array, strength: float, random: Random) -> Array:
    side = int(75 * 0.5**strength)
    shrunk = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)


def defocused(picture: Array, face: Array, strength: float, random: Random) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), 1.5 + 4 * strength)


def shaken(picture: Array, face: Array, strength: float, random: Random) -> Array:
    length = int(8 + 16 * strength)
    return cv2.blur(picture, (length, 2) if random.random() < 0.7 else (2, length))


def small(picture: Array, face: Array, strength: float, random: Random) -> Array:
    side = int(80 * 0.35**strength)
    shrunk = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    method = random.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    return cv2.resize(shrunk, (SIDE, SIDE), interpolation=method)


def grey(picture: Array, face: Array, strength: float, random: Random) -> Array:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def dark(picture: Array, face: Array, strength: float, random: Random) -> Array:
    grain = random.normal(0, 2 + 5 * strength, (SIDE, SIDE, 1))
    return levels(picture * 0.4 * 0.3**strength + grain)


def overexposed(picture: Array, face: Array, strength: float, random: Random) -> Array:
    return levels(picture * (1.3 + strength) + 50 * strength)


def noisy(picture: Array, face: Array, strength: float, random: Random) -> Array:
    return levels(
        picture + random.normal(0, 10 + 35 * strength, (SIDE, SIDE, random.choice([1, 3])))
    )


def compressed(picture: Array, face: Array, strength: float, random: Random) -> Array:
    side = int(SIDE * (1 - 0.5 * strength))
    shrunk = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    _, data = cv2.imencode(".jpg", shrunk, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(4, 14))])
    return cv2.resize(cv2.imdecode(data, cv2.IMREAD_COLOR), (SIDE, SIDE))


Fault = Callable[[Array, Array, float, Random], Array]
Condition = list[tuple[Fault, float]]
# In the order in which light meets them.
FAULTS: list[Fault] = [
    masked,
    in_sunglasses,
    in_a_cap,
    half_hidden,
    defocused,
    shaken,
    small,
    blocky,
    grey,
    dark,
    overexposed,
    noisy,
    compressed,
]


def conditions(random: Random) -> list[Condition]:
    """Each fault alone, mild and strong, and then pairs of faults."""
    chosen = [[(fault, strength)] for fault in FAULTS for strength in (0.35, 0.85)]
    for _ in range(20):
        pair = sorted(random.choice(len(FAULTS), 2, replace=False))
        chosen.append([(FAULTS[index], random.uniform(0.1, 0.7)) for index in pair])
    return chosen


def crop_of(picture: Array, face: Array, condition: Condition, random: Random) -> Array:
    for fault, strength in condition:
        picture = fault(picture, face, strength, random)
    # A detector places the landmarks of a poor face less exactly.
    found = face + random.normal(0, 2 * sum(strength for _, strength in condition), face.shape)
    return cv2.warpAffine(picture, alignment(found), (CROP, CROP), borderMode=cv2.BORDER_REPLICATE)


def embed(crops: list[Array], model: str) -> Array:
    frames = frames_of(crops, crops[0].shape[1::-1], f"npuinfer model={model} ! npupostproc")
    return np.array([frame["embedding"] for frame in frames], np.float32)


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def measure_impostors(embeddings: Array, people: Array) -> dict[float, float]:
    scores = (embeddings @ embeddings.T)[people[:, None] != people]
    impostors = {share: np.quantile(scores, 1 - share) for share in (0.5, 0.1, 0.01, 1e-3, 1e-4)}
    # Too few pairs reach the next share. The tail is close to a normal distribution's.
    impostors[1e-5] = impostors[1e-4] * NormalDist().inv_cdf(1e-5) / NormalDist().inv_cdf(1e-4)
    return impostors


def most_distinct(directions: Array, count: int) -> Array:
    chosen = [0]
    while len(chosen) < count:
        chosen.append((directions @ directions[chosen].T).max(1).argmin())
    return directions[chosen]


def fit_nuisance(
    good: Array, poor: Array, originals: Array, threshold: float
) -> tuple[Array, Array, Array]:
    """Returns the drift, and the traits' weights and offsets.

    `poor` has a row of different people for each condition, and `originals` their good pictures.
    """
    added = poor - originals * (poor * originals).sum(-1, keepdims=True)
    drift = np.linalg.eigh(np.einsum("cpi,cpj->ij", added, added, optimize=True))[1][:, -1]
    rest = torch.tensor(unit(poor - (poor @ drift)[..., None] * drift))
    start = torch.tensor(most_distinct(unit(added.mean(1)), TRAITS))
    weights = start.clone().requires_grad_()
    offsets = torch.full((TRAITS,), -0.05, requires_grad=True)

    def traits(embeddings: Array) -> Array:
        return torch.relu(torch.tensor(embeddings) @ weights.T + offsets)

    def penalty(one: Array, other: Array) -> Array:
        return torch.relu((traits(one) * traits(other)).sum(-1) - ALLOWANCE).mean()

    optimiser = torch.optim.Adam([weights, offsets])
    random = np.random.default_rng(1)
    for step in range(STEPS):
        batch = random.choice(len(poor), 4)
        shared = traits(poor[batch]) @ traits(poor[batch]).mT
        scores = rest[batch] @ rest[batch].mT - torch.relu(shared - ALLOWANCE)
        accepted = torch.sigmoid((scores - MARGIN * threshold) / 0.03) * (
            1 - torch.eye(poor.shape[1])
        )
        # The logarithm keeps the worst conditions from drowning the others.
        loss = torch.log1p(3000 * accepted.mean((1, 2))).mean()
        loss += POOR_VIEW_COST * penalty(originals[batch], poor[batch])
        loss += GOOD_VIEW_COST * penalty(good, good)
        loss += CHANGE_COST * ((weights - start) ** 2).sum()
        optimiser.param_groups[0]["lr"] = 0.006 * (1 - step / STEPS)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return drift, weights.detach().numpy(), offsets.detach().numpy()


def print_keys(impostors: dict[float, float], drift: Array, weights: Array, offsets: Array) -> None:
    def words(values: Array) -> str:
        return " ".join(f"{value:.3f}" for value in values)

    shares = (f"{np.format_float_positional(share)}: {at:.3f}" for share, at in impostors.items())
    print(f"  impostors: {{{', '.join(shares)}}}")
    print(f"  nuisance:\n    drift: {words(drift)}\n    allowance: {ALLOWANCE}\n    traits:")
    for row, offset in zip(weights, offsets, strict=True):
        print(f"      - {{offset: {offset:.3f}, weights: {words(row)}}}")


def find_faces(folder: Path) -> list[tuple[str, Array, Array]]:
    """The person, the picture and the landmarks, for up to three pictures of each person."""
    paths = [path for person in fitting_people(folder) for path in sorted(person.iterdir())[:3]]
    pictures = [cv2.resize(cv2.imread(str(path)), (SIDE, SIDE)) for path in paths]
    frames = frames_of(pictures, (SIDE, SIDE), "npuinfer model=retinaface ! npupostproc")
    return [
        (path.parent.name, picture, np.array(central(frame["objects"])["landmarks"]))
        for path, picture, frame in zip(paths, pictures, frames, strict=True)
        if frame["objects"]
    ]


def main(folder: str, *models: str) -> None:
    random = np.random.default_rng(1)
    people, pictures, faces = zip(*find_faces(Path(folder)), strict=True)
    one_of_each = list({person: index for index, person in enumerate(people)}.values())
    if len(one_of_each) < PICTURES_IN_CONDITION:
        raise SystemExit(f"calibrating takes about {2 * PICTURES_IN_CONDITION} people, or more")
    good_crops = [crop_of(*one, [], random) for one in zip(pictures, faces, strict=True)]
    drawn, poor_crops = [], []
    for condition in conditions(random):
        drawn.append(random.choice(one_of_each, PICTURES_IN_CONDITION, replace=False))
        poor_crops += [crop_of(pictures[i], faces[i], condition, random) for i in drawn[-1]]
    for model in models:
        good = embed(good_crops, model)
        originals = good[np.array(drawn)]
        poor = embed(poor_crops, model).reshape(originals.shape)
        impostors = measure_impostors(good, np.array(people))
        print(f"# {model}")
        print_keys(impostors, *fit_nuisance(good, poor, originals, impostors[1e-4]))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
