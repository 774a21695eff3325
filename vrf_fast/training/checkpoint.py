"""Saves a run after each epoch, so that a killed one can go on. The file is safetensors."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch
from torch import Tensor, nn

from vrf_fast.errors import VrfError
from vrf_fast.files import check_writable, replacing
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.options import TrainingOptions
from vrf_fast.training.run import Run

_ADVICE = "To start again, delete it or pass --restart"


class _Progress(msgspec.Struct):
    fingerprint: str
    epoch: int
    steps: int
    best_epoch: int
    best_loss: str  # JSON has no infinity
    halvings: int = 0


class Checkpoint:
    def __init__(self, path: Path, options: TrainingOptions, videos: Sequence[Tracks]) -> None:
        check_writable(path)
        self._path, self._fingerprint = path, fingerprint(options, videos)

    def save(self, run: Run) -> None:
        tensors = dict(_networks(run).state_dict())
        for i, optimizer in enumerate(run.optimizers):
            for at, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer.{i}.{at}.{name}": value for name, value in state.items()}
        progress = _Progress(
            self._fingerprint,
            run.epoch,
            run.steps,
            run.best_epoch,
            repr(run.best_loss),
            run.halvings,
        )
        metadata = {"progress": msgspec.json.encode(progress).decode()}
        with replacing(self._path) as file:
            file.write(safetensors.torch.save(tensors, metadata))

    def restore(self, run: Run) -> None:
        """Leaves the run as it is if there is no file."""
        if not self._path.exists():
            return
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                text = (file.metadata() or {}).get("progress", "")
            progress = msgspec.json.decode(text, type=_Progress)
            if progress.fingerprint != self._fingerprint:
                raise VrfError(
                    f"{self._path}: this checkpoint is of a run with other videos or options. "
                    f"To resume it, repeat its command. {_ADVICE}"
                )
            _load(run, safetensors.torch.load(self._path.read_bytes()))
        except (safetensors.SafetensorError, msgspec.DecodeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise VrfError(f"{self._path}: a damaged checkpoint ({cause}). {_ADVICE}") from None
        run.epoch, run.steps, run.best_epoch = progress.epoch, progress.steps, progress.best_epoch
        run.best_loss, run.halvings = float(progress.best_loss), progress.halvings


def _networks(run: Run) -> nn.Module:
    return nn.ModuleDict({"objective": run.objective, "average": run.average, "best": run.best})


def _load(run: Run, tensors: dict[str, Tensor]) -> None:
    states: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in run.optimizers]
    for key in [key for key in tensors if key.startswith("optimizer.")]:
        _, i, at, name = key.split(".")
        states[int(i)][int(at)][name] = tensors.pop(key)
    _networks(run).load_state_dict(tensors)
    for optimizer, state in zip(run.optimizers, states, strict=True):
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def fingerprint(options: object, videos: Sequence[Tracks]) -> str:
    digest = hashlib.sha256(repr(options).encode())
    for video in videos:
        facts = (video.name, video.fps, video.frame_size, video.frame_count, video.frame_step)
        digest.update(repr((facts, video.sparse, video.categories, video.relations)).encode())
        for array in (video.ids, video.frames, video.track, video.boxes):
            digest.update(array.tobytes())
        if video.times is not None:
            digest.update(video.times.tobytes())
        if video.visual:
            digest.update(video.visual.fingerprint())
    return digest.hexdigest()
