"""The network as a user would export it: one window a row."""

from torch import Tensor, nn

from benchmarks.workloads import windows_workload
from vrf_fast.engine.model_file import ModelFile
from vrf_fast.nn.gct import GCT


class Whole(nn.Module):
    def __init__(self, model: ModelFile) -> None:
        super().__init__()
        self.network = GCT.of(model)
        self.names = list(windows_workload(model.config, 1).rows)
        self.eval().requires_grad_(False)

    def forward(self, *tensors: Tensor) -> Tensor:
        given = dict(zip(self.names, tensors, strict=True))
        return self.network.probabilities(self.network.on_windows(**given), given["tokens"])
