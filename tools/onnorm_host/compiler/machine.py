"""LLVM's optimizer and code generators."""

from functools import cache

from llvmlite import binding as llvm

# By mpy-cross's names: the triple, the processor and its features.
TARGETS = {
    "armv6m": ("thumbv6m-none-eabi", "cortex-m0plus", ""),
    "armv7emsp": ("thumbv7em-none-eabi", "cortex-m4", "-fpregs"),
    "rv32imc": ("riscv32-unknown-elf", "generic-rv32", "+m,+c,-relax"),
}


@cache
def _start() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@cache
def _spare_registers() -> None:
    """Thumb has eight. Constants that are shared take some, and are cheaper to make again."""
    for option in (
        "-disable-constant-hoisting",
        "-disable-machine-licm",
        "-disable-machine-cse",
        "-pre-RA-sched=source",
    ):
        llvm.set_option("onnorm", option)


def for_board(arch: str) -> llvm.TargetMachine:
    _start()
    _spare_registers()
    triple, cpu, features = TARGETS[arch]
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=3, reloc="pic", codemodel="small")


def for_host() -> llvm.TargetMachine:
    """Any processor of this computer's family, so that a cache can be shared among them."""
    _start()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=3, jit=True)


def optimized(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(3)
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def object_file(text: str, machine: llvm.TargetMachine) -> bytes:
    """The object file of a module of IR."""
    return machine.emit_object(optimized(text, machine))
