"""The exported network on four runtimes."""

import functools
import logging
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks.workloads import Inputs
from vrf_fast.nn.export import to_onnx
from vrf_fast.nn.portable import Portable

Runner = Callable[[Inputs], NDArray[Any]]
Job = Callable[[], list[NDArray[Any]]]
Peer = Callable[[Portable, Sequence[Inputs], int], Runner]
"""Takes the batches that it will get, whose shape it can count on, and a number of threads."""

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it reports no usage
onnxruntime.disable_telemetry_events()
_onnx = functools.cache(to_onnx)
_compiled: dict[object, Runner] = {}


def _on_torch(module: Callable[..., Sequence[Tensor]], threads: int) -> Runner:
    @torch.inference_mode()
    def run(rows: Inputs) -> NDArray[Any]:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        return module(*map(torch.from_numpy, rows.values()))[0].numpy()

    return run


def eager(module: Portable, _: Sequence[Inputs], threads: int) -> Runner:
    return _on_torch(module, threads)


def compiled(module: Portable, batches: Sequence[Inputs], threads: int) -> Runner:
    """With constant weights packed ahead, the call sequence in C++, and no guards.

    Guards fail at random when two threads check them. An exported module has code of its own, so
    it needs none.
    """
    key = module, threads, *(x.shape for x in batches[0].values())
    if key not in _compiled:
        torch._inductor.config.freezing = True
        program = torch.export.export(module, tuple(map(torch.from_numpy, batches[0].values())))
        options = {"cpp_wrapper": True, "guard_filter_fn": torch.compiler.skip_all_guards_unsafe}
        built = torch.compile(program.module(check_guards=False), fullgraph=True, options=options)
        _compiled[key] = _on_torch(built, threads)
        _compiled[key](batches[0])
    return _compiled[key]


@functools.cache
def _dynamically_quantised(module: Portable) -> bytes:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load_from_string(_onnx(module))
    del graph.graph.value_info[:]  # the quantiser transposes weights, and trips on their old shapes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        # Without VNNI, its byte products saturate unless the weights have seven bits.
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
        return path.read_bytes()


def onnx_runtime(
    module: Portable, batches: Sequence[Inputs], threads: int, int8: bool = False
) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    for name, (_, (size, *_)) in module.inputs.items():
        options.add_free_dimension_override_by_name(str(size), len(batches[0][name]))
    graph = _dynamically_quantised(module) if int8 else _onnx(module)
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda rows: session.run(None, rows)[0]


def open_vino(
    module: Portable, batches: Sequence[Inputs], threads: int, int8: bool = False
) -> Runner:
    import openvino

    core = openvino.Core()
    model = core.read_model(_onnx(module))
    model.reshape({name: x.shape for name, x in batches[0].items()})
    if int8:
        import nncf

        nncf.set_log_level(logging.ERROR)
        model = nncf.quantize(
            model, nncf.Dataset(batches[:8]), model_type=nncf.ModelType.TRANSFORMER
        )
    # It would otherwise choose bfloat16 where it can, and pin two copies to the same core.
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda rows: request.infer(rows, share_inputs=True)[0]


PEERS: dict[str, dict[str, Peer]] = {
    "fp32": {
        "eager": eager,
        "ONNX Runtime": onnx_runtime,
        "OpenVINO": open_vino,
        "torch.compile": compiled,
    },
    "int8": {
        "ONNX Runtime": functools.partial(onnx_runtime, int8=True),
        "OpenVINO": functools.partial(open_vino, int8=True),
    },
}


def peer_job(
    peer: Peer, module: Portable, batches: Sequence[Inputs], threads: int, copies: int
) -> Job:
    """With one copy that has all the threads, or with one for each thread."""
    runners = [peer(module, batches, threads // copies) for _ in range(copies)]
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
