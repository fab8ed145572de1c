"""Install a program from conda-forge without conda: install_program.py SPEC FOLDER."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(spec: str, prefix: str) -> None:
    records = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
