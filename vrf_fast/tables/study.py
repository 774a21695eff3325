"""The data and options that all of the tables' runs share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vrf_fast.config import PRESETS, ModelConfig, Vocabulary
from vrf_fast.datasets.splits import source_video
from vrf_fast.datasets.vocabulary import learn_vocabulary
from vrf_fast.errors import VrfError, listing
from vrf_fast.readers.dataset_file import load_dataset
from vrf_fast.tracks.names import Names
from vrf_fast.tracks.scene import Scene
from vrf_fast.tracks.tracks import Tracks
from vrf_fast.training.checkpoint import fingerprint
from vrf_fast.training.lesson import choose_every
from vrf_fast.training.options import TrainingOptions

LENGTH, LENGTHS = 10, (5, 10, 15)
Split = tuple[list[Tracks], list[Tracks]]


class Study:
    """Args:
    splits: Training and test videos: by the length of a dataset's clips, or else under None.
    """

    def __init__(self, splits: dict[int | None, Split], options: TrainingOptions) -> None:
        self.splits, (training, test) = splits, splits[None]
        if not (training and test):
            raise VrfError("both the training and the test videos must have relations")
        sources = ({source_video(video.video) for video in part} for part in (training, test))
        if shared := sorted(set.intersection(*sources)):
            raise VrfError(f"the training and test sets share source videos: {listing(shared, 3)}")
        if not options.validation_share:
            raise VrfError("the tables are tuned on validation, so --validation-share cannot be 0")
        self.every = choose_every(training, options.every)
        self.has_pixels = training[0].visual is not None
        shape = options.architecture
        kept = tuple(each for each in shape.features if each != "visual" or self.has_pixels)
        self.options = replace(options, architecture=replace(shape, features=kept))
        # Every clip of a dataset is scored, even if training never saw its names.
        named = training if self.every else training + test
        self.vocabulary: Vocabulary = learn_vocabulary(named, self.every, options.rename)
        self.fingerprint = fingerprint(len(training), training + test)

    @staticmethod
    def of_dataset(
        path: Path, options: TrainingOptions, attach: Callable[[Iterable[Tracks]], Iterable[Tracks]]
    ) -> "Study":
        """`attach` gives whole clips their visual features, if there are any."""
        dataset = load_dataset(path)
        visual = {clip.name: clip.visual for clip in attach(dataset.clips(path, None))}

        def clips(part: str, length: int | None) -> list[Tracks]:
            found = ((clip, visual[clip.name]) for clip in dataset.clips(path, part, length))
            return [clip.with_visual(own) if own else clip for clip, own in found]

        return Study({n: (clips("train", n), clips("test", n)) for n in (None, *LENGTHS)}, options)

    def scenes(self, videos: Sequence[Tracks], horizon: int) -> list[Scene]:
        """For what needs only the labels."""
        config = ModelConfig(
            architecture=replace(PRESETS["compact"], horizon=horizon),
            vocabulary=self.vocabulary,
            every=self.every.as_integer_ratio() if self.every else None,
        )
        names = Names(self.vocabulary, self.options.rename)
        return [Scene(video, config, names) for video in videos]
