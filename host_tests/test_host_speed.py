"""What the host's speed rests on. The timings themselves are `onnorm bench replay`'s."""

import ast
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import onnorm
import onnorm_host
from onnorm_host.bench import replay as bench

HEAVY = {
    "joblib",
    "matplotlib",
    "llvmlite",
    "numpy",
    "pandas",
    "polars",
    "rich",
    "scipy",
    "sklearn",
}
HEAVY |= {"mpremote", "rp2040py", "soxr"}


def imported(*arguments):
    """The top-level modules that a command loads."""
    program = "import sys; from onnorm_host.cli import main; sys.exit(main())"
    command = [sys.executable, "-X", "importtime", "-c", program, *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize("command", ["", "replay", "fit"])
def test_help_loads_no_heavy_library(command):
    modules = imported(*command.split(), "--help")
    assert "onnorm_host" in modules and not modules & HEAVY


def test_a_short_replay_loads_only_what_it_needs(tmp_path):
    (tmp_path / "f.csv").write_text("ax,ay,az,gx,gy,gz\n" + "1,2,3,4,5,6\n" * 1000)
    assert imported("replay", tmp_path / "f.csv") & HEAVY == {"llvmlite", "numpy", "polars"}


def test_the_packages_names_are_those_that_type_checkers_see():
    tree = ast.parse(inspect.getsource(onnorm_host))
    typed = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
    homes = {alias.name: node.module for node in typed for alias in node.names}
    assert homes == onnorm_host._HOMES and set(homes) <= set(dir(onnorm_host))
    assert all(getattr(onnorm_host, name).__name__ == name for name in homes)
    assert not hasattr(onnorm_host, "nothing")


def test_the_pandas_script_writes_the_same_features(tmp_path):
    jobs = bench.beside_pandas(tmp_path, bench.logged(1500))
    times = bench.measure({name: jobs[name] for name in ("pandas", "replay")}, rounds=1)
    theirs, ours = (pd.read_csv(tmp_path / name) for name in times)
    assert list(ours) == list(theirs) and len(ours) == 43
    assert ours.iloc[:, :2].equals(theirs.iloc[:, :2])
    np.testing.assert_allclose(ours, theirs, atol=0.005, rtol=0.003)


@pytest.mark.parametrize("step", [2, -1])
def test_the_compiled_pipeline_takes_strided_frames(step):
    samples = np.random.default_rng(0).integers(-999, 999, 32, np.int16)[::step][:16]
    config = {"channels": ["ax"], "window": 8, "hop": 8, "scale": "none"}
    ours, plain = (module.Pipeline(config, block=16) for module in (onnorm_host, onnorm))
    assert ours.feed(samples) == plain.feed(samples) == 2
    assert ours.rows == plain.rows
