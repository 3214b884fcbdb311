"""Usage: plates.py FOLDER. Counts the plates that are read exactly, in a folder of OpenALPR's
end-to-end benchmark: beside each picture, a text file whose last word is the plate."""

import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "pipelines"))
from product import decoded, launch  # noqa: E402

READ = (
    "npupyramid ! npuinfer model=plate-detector ! npupostproc ! npuresizer"
    " ! npuinfer model=text-reader ! npupostproc ! npupublish ! fakesink"
)


def letters_of(text):
    return re.sub("[^A-Z0-9]", "", text.upper()).replace("O", "0")


def is_read(picture):
    (frame,) = launch(f"{decoded(picture)} ! {READ}")
    texts = {
        letters_of(attribute["text"])
        for plate in frame["objects"]
        for attribute in plate.get("attributes", {}).values()
    }
    return letters_of(picture.with_suffix(".txt").read_text().split()[-1]) in texts


if __name__ == "__main__":
    pictures = sorted(Path(sys.argv[1]).glob("*.jpg"))
    print(f"{sum(map(is_read, pictures))} of {len(pictures)} plates are read exactly.")
