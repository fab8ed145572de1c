"""What the ecosystem's own installers need.

python -m onnorm_host.deploy.installs mip       rewrites package.json, in the project's folder
python -m onnorm_host.deploy.installs circup    builds build/circuitpython/onnorm
"""

import json
import shutil
import sys
from pathlib import Path

import onnorm

from .package import build, sources


def package_json() -> str:
    urls = ",\n".join("    " + json.dumps([name, f"firmware/{name}"]) for name in sources())
    return f'{{\n  "version": "{onnorm.__version__}",\n  "urls": [\n{urls}\n  ]\n}}\n'


def write_bundle(folder: Path) -> Path:
    """Write the package as CircuitPython takes it, and return the path to give to circup."""
    shutil.rmtree(folder / "onnorm", ignore_errors=True)
    for name, data in build(None).items():
        path = folder / name.removeprefix("lib/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return folder / "onnorm"


if __name__ == "__main__":
    if sys.argv[1:] == ["mip"] and Path("firmware/onnorm").is_dir():
        Path("package.json").write_text(package_json())
    elif sys.argv[1:] == ["circup"]:
        print(write_bundle(Path("build/circuitpython")))
    else:
        sys.exit(__doc__)
