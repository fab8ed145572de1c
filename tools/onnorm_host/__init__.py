"""The laptop side of onnorm. Each name loads its module on first use, so commands start quickly.

MicroPython runs this file too, on its way to `onnorm_host.sim`.
"""

_HOMES = {
    "FileOptions": "recording.options",
    "Pipeline": "offline.pipeline",
    "PipelineTransformer": "training",
    "Recording": "recording.reader",
    "UserError": "errors",
    "connect": "link",
    "export_model": "classifier.export",
    "read_frames": "training",
    "replay_files": "batch",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .batch import replay_files as replay_files
    from .classifier.export import export_model as export_model
    from .errors import UserError as UserError
    from .link import connect as connect
    from .offline.pipeline import Pipeline as Pipeline
    from .recording.options import FileOptions as FileOptions
    from .recording.reader import Recording as Recording
    from .training import PipelineTransformer as PipelineTransformer
    from .training import read_frames as read_frames
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'onnorm_host' has no attribute '{name}'")
        from importlib import import_module

        return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(set(globals()) | set(_HOMES))
