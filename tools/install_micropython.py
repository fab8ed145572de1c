"""Install unix MicroPython from conda-forge into the given folder, without conda."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str) -> None:
    records = await solve(
        ["conda-forge"], ["micropython 1.29.*"], virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
