"""A detector from the Hugging Face hub or a folder, through transformers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from supervision import Detections, OverlapMetric
from torch import Tensor

from vrf_fast.config import Vocabulary
from vrf_fast.devices import choose_device
from vrf_fast.errors import VrfError, blame
from vrf_fast.tracking import classes

# DETR's own 800 is five times slower on a CPU.
_CPU_SIZE = {"shortest_edge": 352, "longest_edge": 640}
_SAFE: dict[str, Any] = {"trust_remote_code": False}


class Detector:
    """Attributes:
    categories: What each `class_id` of its detections means.
    sure: A score that can start a track. Half of it can continue one.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        vocabulary: Vocabulary | None = None,
        rename: Mapping[str, str] | None = None,
        prompts: Sequence[str] = (),
        device: str | None = None,
    ) -> None:
        """Refuses a detector that is of no use to the vocabulary before it loads any weights."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.name = name or _choose(vocabulary, rename, prompts)
        self._device = choose_device(device)
        with blame(f"the detector {self.name}"):
            config = _config(self.name)
            self._open = type(config) in transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING
            if self._open:
                labels = dict(enumerate(prompts or (vocabulary.categories if vocabulary else ())))
                if not labels:
                    raise VrfError("it finds what it is asked for; pass --classes or --model")
            else:
                labels = {i: name for i, name in config.id2label.items() if name != "N/A"}
                if unknown := {*prompts} - {*labels.values()}:
                    raise VrfError(f"it has no class {min(unknown)}")
            kept = classes.categories_for(prompts or labels.values(), vocabulary, rename)
            if vocabulary:
                classes.check_shares_a_pair(kept.values(), vocabulary)
            self.categories = {i: kept[name] for i, name in labels.items() if name in kept}
            self._load(labels)
        self.sure = 0.12 if self._open else 0.8

    def _load(self, labels: Mapping[int, str]) -> None:
        auto = (
            transformers.AutoModelForZeroShotObjectDetection
            if self._open
            else transformers.AutoModelForObjectDetection
        )
        self._model = (
            auto.from_pretrained(self.name, use_safetensors=True, **_SAFE).to(self._device).eval()
        )
        self._processor: Any = transformers.AutoProcessor.from_pretrained(self.name, **_SAFE)
        self._options: dict[str, Any] = {}
        if self._open:
            self._options["text"] = [[classes.prompt(name) for name in labels.values()]]
        elif self.name == classes.DEFAULT_DETECTOR and self._device.type == "cpu":
            self._options["size"] = _CPU_SIZE

    @torch.inference_mode()
    def detect(self, frame: Tensor) -> Detections:
        """`frame` is (height, width, RGB) bytes."""
        inputs = self._processor(
            images=frame.permute(2, 0, 1), return_tensors="pt", **self._options
        )
        reader = getattr(self._processor, "image_processor", self._processor)
        (raw,) = reader.post_process_object_detection(
            self._model(**inputs.to(self._device)), self.sure / 2, [frame.shape[:2]]
        )
        boxes, scores, labels = (raw[name].cpu().numpy() for name in ("boxes", "scores", "labels"))
        kept = np.isin(labels, [*self.categories])
        found = Detections(boxes[kept], confidence=scores[kept], class_id=labels[kept])
        if self._open:  # it also takes an arm for a hand, or a cap for a bottle
            found = found.with_nms(0.8, overlap_metric=OverlapMetric.IOS)
        return found.with_nms(0.55).with_nms(0.8, class_agnostic=True)  # one thing, found twice


def _config(name: str) -> Any:
    return transformers.AutoConfig.from_pretrained(name, **_SAFE)


def _choose(
    vocabulary: Vocabulary | None, rename: Mapping[str, str] | None, prompts: Sequence[str]
) -> str:
    with blame(f"the detector {classes.DEFAULT_DETECTOR}"):
        labels = _config(classes.DEFAULT_DETECTOR).id2label.values()
    known = classes.categories_for(labels, vocabulary, rename).values()
    lacks = {*prompts} - {*labels} or (vocabulary and classes.main_subject(vocabulary) not in known)
    return classes.OPEN_DETECTOR if lacks else classes.DEFAULT_DETECTOR
