"""Writes a model as ONNX."""

import logging
import warnings
from pathlib import Path

import msgspec
import torch

from vrf_fast.engine.model_file import ModelFile
from vrf_fast.errors import blame
from vrf_fast.files import replacing
from vrf_fast.nn.portable import PORTABLES, Portable
from vrf_fast.progress import counted

OPSET = 18
# PyTorch would take 0 or 1 for a constant, and equal sizes for one size.
_EXAMPLE_SIZES = {"windows": 3, "nodes": 5, "links": 7, "carried": 11, "unions": 13}


def export(model: ModelFile, folder: Path) -> list[Path]:
    with blame(folder):
        folder.mkdir(exist_ok=True)
    graphs = {
        folder / f"{name}.onnx": to_onnx(kind(model))
        for name, kind in counted(PORTABLES.items(), "exporting", len(PORTABLES), "graph")
    }
    for path, graph in graphs.items():
        with replacing(path) as file:
            file.write(graph)
    return [*graphs]


def to_onnx(module: Portable) -> bytes:
    shapes = module.inputs.values()
    example = tuple(
        torch.ones([_EXAMPLE_SIZES[n] if isinstance(n, str) else n for n in shape], dtype=dtype)
        for dtype, shape in shapes
    )
    varying = tuple({0: shape[0]} for _, shape in shapes)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            example,
            input_names=[*module.inputs],
            output_names=module.outputs,
            dynamic_shapes=(varying,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program
    config = module.network.config
    program.model.metadata_props["vrf_fast"] = msgspec.json.encode(config).decode()
    program.model.metadata_props["outputs"] = msgspec.json.encode(
        config.vocabulary.outputs
    ).decode()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return bytes(program.model_proto.SerializeToString())
