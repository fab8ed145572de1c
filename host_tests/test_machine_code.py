"""Each kernel's machine code, for each architecture, repeats calls that CPython made."""

import ast
import random
from collections import defaultdict
from functools import wraps
from importlib import import_module

import numpy as np
import pytest

import test_anomaly
import test_models
from link_support import Rig
from onnorm import Histogram, Pipeline
from onnorm_host.compiler import machine
from onnorm_host.compiler.inline import inlined
from onnorm_host.compiler.program import Kernel, Program
from onnorm_host.compiler.registers import allocated
from onnorm_host.deploy.package import sources
from processors import Processor, viper_code
from signals import flat, further_case, integers, make, random_case
from test_further_features import SUMMARIES
from test_runtimes import COVERING
from test_trigger import triggered_case

PROGRAM = Program(sources())
ENTRIES = sorted((k for k in PROGRAM.entries if k.result in (None, "int")), key=lambda k: k.name)
SAMPLE = 40  # calls of each kernel
pytestmark = pytest.mark.xdist_group("machine code")


def use_every_kernel(folder):
    cases = [*COVERING, *(random_case(seed, 200) for seed in range(8))]
    cases += [further_case(seed, 100) for seed in range(8)]
    cases += [triggered_case(seed) for seed in range(2)]
    cases += [(SUMMARIES, make(["rare flicker", "tone"], 400))]
    cases += [(test_anomaly.HARSH | {"channels": ["c0", "c1", "c2"]}, test_anomaly.harsh(0))]
    cases += [({"channels": ["c0"], "limits": {"c0_max": 1}}, make(["noise"], 300))]
    cases += [({"window": 16, "trigger": {"signal": "ax", "above": 1}}, make(["spikes"] * 6, 400))]
    for name in ("forest", "network"):
        settings = test_models.exported(folder / f"{name}.json", test_models.MODELS[name]())[1]
        cases += [(settings, test_models.frames_and_labels(3, 200)[0])]
    for config, frames in cases:
        integers(Pipeline(config, 16), frames, 0)
    histogram = Histogram(["x", "y"])
    for part in np.array_split(make(["bursts", "ramp"], 3000), 20):
        histogram.feed(flat(part))
    histogram.reset()
    for model in ("lsm6dsox", "lsm6ds33", "mpu6050"):
        board = Rig(model=model)
        for _ in range(40):
            board.read()


def snapshot(arguments):
    return [item if isinstance(item, int) else bytearray(item) for item in arguments]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """For each kernel, a random sample of (arguments before, result, arguments after)."""
    found, seen, r = defaultdict(list), defaultdict(int), random.Random(0)

    def recording(kernel, function):
        @wraps(function)
        def run(*arguments):
            seen[kernel] += 1
            place = seen[kernel] - 1 if seen[kernel] <= SAMPLE else r.randrange(seen[kernel])
            if place >= SAMPLE:
                return function(*arguments)
            before, result = snapshot(arguments), function(*arguments)
            found[kernel][place : place + 1] = [(before, result, snapshot(arguments))]
            return result

        return run

    uses = [(m, name, m.lookup(name)) for m in PROGRAM.modules() for name in m.python_names]
    uses += [(kernel.module, kernel.node.name, kernel) for kernel in ENTRIES]
    uses = [(import_module(m.name), name, k) for m, name, k in uses if isinstance(k, Kernel)]
    wrappers = {}
    with pytest.MonkeyPatch.context() as patch:
        for module, name, kernel in uses:
            if hasattr(module, name) and kernel in ENTRIES:
                wrapper = wrappers.setdefault(kernel, recording(kernel, getattr(module, name)))
                patch.setattr(module, name, wrapper)
        use_every_kernel(tmp_path_factory.mktemp("models"))
    return found


@pytest.mark.parametrize("build", [*machine.TARGETS, "viper"])
def test_every_kernel(calls, build):
    assert not [kernel.name for kernel in ENTRIES if not calls[kernel]], "use it above"
    processor = Processor("rv32imc" if build == "viper" else build)
    for kernel in ENTRIES:
        if build == "viper":
            text = ast.unparse(allocated(inlined(kernel)))
            processor.load_code(*viper_code(text, processor.arch))
        else:
            processor.load(kernel)
        for before, result, after in calls[kernel]:
            arguments = snapshot(before)
            assert (processor.call(*arguments), arguments) == (result, after), kernel.name
