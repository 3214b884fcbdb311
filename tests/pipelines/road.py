"""Clips in which a photograph of a car drives on a grey road of 640x360 pixels."""

import numpy as np
from PIL import Image


def drive(assets, rate, places_of_car):
    """A source that shows the car at each left, top and width."""
    car = Image.open(assets / "data/plates/eu/eu6.jpg").crop((15, 55, 448, 330))
    grain = np.random.default_rng(1).integers(90, 130, (360, 640), dtype=np.uint8)
    for number, (left, top, width) in enumerate(places_of_car):
        picture = Image.fromarray(grain).convert("RGB")
        size = round(width), round(width * car.height / car.width)
        picture.paste(car.resize(size), (round(left), round(top)))
        picture.save(f"{number}.png", compress_level=0)
    caps = f"image/png,framerate={rate}/1"
    return f"multifilesrc location=%d.png caps={caps} ! pngdec ! videoconvert ! npupyramid"


def approach(assets, metres_a_frame):
    """At 5 frames a second, the car nears the camera, crosses y = 250 and is gone."""
    distances = 1.8 + metres_a_frame * np.arange(5)[::-1]
    nearing = [(170 + 420 / z, 75 + 260 / z, 560 / z) for z in distances]
    return drive(assets, 5, [*nearing, (640, 360, 10)])
