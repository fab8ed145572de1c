"""The official firmware images. Run this module to download them."""

from pathlib import Path
from urllib.request import urlopen

from ..errors import UserError

CACHE = Path.home() / ".cache" / "rp2040py"
URLS = {
    "micropython": "https://micropython.org/resources/firmware/RPI_PICO-20250415-v1.25.0.uf2",
    "circuitpython": "https://downloads.circuitpython.org/bin/raspberry_pi_pico/en_US/"
    "adafruit-circuitpython-raspberry_pi_pico-en_US-10.0.0.uf2",
}


def cached(runtime: str) -> Path:
    """Where the image of `runtime` is kept, whether or not it is there."""
    return CACHE / URLS[runtime].rpartition("/")[2]


def find(image: str | Path | None) -> Path:
    """The path of `image`: a UF2 file, or a runtime's name (MicroPython if None)."""
    name = str(image or "micropython")
    path = cached(name) if name in URLS else Path(name)
    if not path.is_file():
        raise UserError(
            f"there is no firmware image at {path}; give a Pico's UF2 file, or download the"
            " official ones with: python -m onnorm_host.emulator.images"
        )
    with path.open("rb") as file:
        if file.read(4) != b"UF2\n" or path.stat().st_size % 512:
            raise UserError(f"{path} is not a whole UF2 file; download the Pico's firmware again")
    return path


def download() -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    for runtime, url in URLS.items():
        path = cached(runtime)
        if not path.exists():
            try:
                with urlopen(url, timeout=60) as response:
                    path.write_bytes(response.read())
            except OSError as error:
                raise SystemExit(f"cannot fetch {url} ({error}); save it as {path}") from None
        print(path)


if __name__ == "__main__":
    download()
