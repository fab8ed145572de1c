"""Draw what machine_main.py would learn from a recording, and which alarms it would raise.

Without a FILE it makes one up: a motor that is healthy for 90 s, and then starts to knock.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import generated
from common import run
from onnorm_host import config
from onnorm_host.commands import plot

CONFIG = str(Path(__file__).with_name("machine.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE", nargs="?", help="a recording that starts healthy")
    plot.add_options(parser)
    parser.set_defaults(config=CONFIG)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        if not args.file:
            settings = config.load(CONFIG).settings
            args.file = generated.machine(Path(folder, "machine.csv"), settings, 90, 30)
        plot.run(args)


if __name__ == "__main__":
    run(main)
