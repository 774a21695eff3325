"""The network on four runtimes, at fp32."""

import functools
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from benchmarks.forms import Whole
from benchmarks.workloads import Inputs, model_of, windows_workload

Runner = Callable[[Inputs], NDArray[Any]]
Job = Callable[[], list[NDArray[Any]]]

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it reports no usage
onnxruntime.disable_telemetry_events()


@dataclass(frozen=True, eq=False)
class Export:
    """A module whose first output is the probabilities, and arguments of the shapes it will get."""

    module: nn.Module
    rows: Inputs

    @property
    def example(self) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, self.rows.values()))


Peer = Callable[[Export, int], Runner]
"""Also takes a number of threads."""


@functools.cache
def whole(preset: str, batch: int) -> Export:
    return Export(Whole(model_of(preset)), windows_workload(model_of(preset).config, batch).rows)


def _on_torch(module: Callable[..., Sequence[Tensor]], threads: int) -> Runner:
    @torch.inference_mode()
    def run(rows: Inputs) -> NDArray[Any]:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        return module(*map(torch.from_numpy, rows.values()))[0].numpy()

    return run


def eager(export: Export, threads: int) -> Runner:
    return _on_torch(export.module, threads)


@functools.cache
def compiled(export: Export, threads: int) -> Runner:
    """With constant weights packed ahead, the call sequence in C++, and no guards.

    Guards fail at random when two threads check them. An exported module has code of its own, so
    it needs none.
    """
    torch._inductor.config.freezing = True
    program = torch.export.export(export.module, export.example)
    options = {"cpp_wrapper": True, "guard_filter_fn": torch.compiler.skip_all_guards_unsafe}
    module = torch.compile(program.module(check_guards=False), fullgraph=True, options=options)
    runner = _on_torch(module, threads)
    runner(export.rows)
    return runner


@functools.cache
def _onnx(export: Export) -> bytes:
    program = torch.onnx.export(
        export.module, export.example, input_names=list(export.rows), verbose=False
    )
    assert program
    return bytes(program.model_proto.SerializeToString())


def onnx_runtime(export: Export, threads: int) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(_onnx(export), options, ["CPUExecutionProvider"])
    return lambda rows: session.run(None, rows)[0]


def open_vino(export: Export, threads: int) -> Runner:
    import openvino

    core = openvino.Core()
    # It would otherwise choose bfloat16 where it can, and pin two copies to the same core.
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }
    model = core.compile_model(core.read_model(_onnx(export)), "CPU", options)
    request = model.create_infer_request()
    return lambda rows: request.infer(rows, share_inputs=True)[0]


PEERS: dict[str, Peer] = {
    "eager": eager,
    "torch.compile": compiled,
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
}


class Setting(NamedTuple):
    batch: int
    copies: int
    """One that has all the threads, or one for each thread."""


def settings(count: int, threads: int) -> list[Setting]:
    sizes = sorted({min(size, count) for size in (4, 16, 64, 256)})
    return [Setting(s, copies) for s in sizes for copies in {1, threads} if s * copies <= count]


def peer_job(peer: Peer, preset: str, rows: Inputs, setting: Setting, threads: int) -> Job:
    size, copies = setting
    batches = [
        {name: column[at : at + size] for name, column in rows.items()}
        for at in range(0, len(rows["boxes"]), size)
    ]
    runners = [peer(whole(preset, size), threads // copies) for _ in range(copies)]
    if copies == 1:
        return functools.partial(_in_turn, runners[0], batches)
    return functools.partial(_side_by_side, ThreadPoolExecutor(copies), runners, batches)


def _in_turn(runner: Runner, batches: Sequence[Inputs]) -> list[NDArray[Any]]:
    return [runner(batch) for batch in batches]


def _side_by_side(
    pool: ThreadPoolExecutor, runners: Sequence[Runner], batches: Sequence[Inputs]
) -> list[NDArray[Any]]:
    share = -(-len(batches) // len(runners))
    shares = [batches[at : at + share] for at in range(0, len(batches), share)]
    return [result for results in pool.map(_in_turn, runners, shares) for result in results]
