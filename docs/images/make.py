"""Draw the docs' pictures again: python docs/images/make.py FOLDER_OF_WATCH_RECORDINGS"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
ONNORM = Path(sys.executable).with_name("onnorm")


def main(watch: Path) -> None:
    people = sorted(watch.resolve().glob("s0[1-6]_0[1-3]_sw.csv"))
    if not people:
        sys.exit(f"{watch} has no s01_01_sw.csv; docs/scaling.md names the data set")
    python = sys.executable
    with TemporaryDirectory() as folder:
        for command in (
            [ONNORM, "stream", "--simulate", "--rows=60", "--record=raw.csv", "-o", "rows.csv"],
            [ONNORM, "plot", "raw.csv", "--show=az,gy", "-o", "plot.png"],
            [python, EXAMPLES / "machine_preview.py", "--show=az"],
            [python, EXAMPLES / "tracking_error.py"],
            [python, EXAMPLES / "choosing.py", *people, "--units=m/s2,rad/s", r"--person=s\d+"],
        ):
            subprocess.run(command, cwd=folder, check=True)
        for picture in Path(folder).glob("*.png"):
            Image.open(picture).quantize(256).save(HERE / picture.name, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
