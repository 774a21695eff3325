"""Models and scenes for hypothesis to draw."""

import itertools

from hypothesis import strategies as st

from tests.support import CATEGORIES, make_config, random_arguments, random_model
from vrf_fast.config import FEATURES, Architecture


@st.composite
def configs(draw):
    heads = draw(st.sampled_from([1, 2, 3, 4, 8, 16, 20, 32]))
    architecture = Architecture(
        features=tuple(sorted(draw(st.sets(st.sampled_from(FEATURES), min_size=1)))),
        d_graph=draw(st.integers(1, 40)),
        d_model=heads * draw(st.integers(-(-4 // heads), max(2, 40 // heads))),
        d_feed_forward=draw(st.integers(1, 80)),
        heads=heads,
        d_semantic=draw(st.integers(1, 9)),
        d_visual=draw(st.integers(1, 20)),
        encoder_layers=draw(st.integers(1, 3)),
        decoder_layers=draw(st.integers(1, 3)),
        history=draw(st.sampled_from([10, 1, 2, 3, 5, 7, 30])),
        horizon=draw(st.integers(1, 6)),
    )
    pairs = list(itertools.product(CATEGORIES, repeat=2))
    dropped = draw(st.sets(st.sampled_from(pairs), max_size=4))
    return make_config(
        architecture,
        pairs=tuple(pair for pair in pairs if pair not in dropped),
        predicates=tuple(f"p{i}" for i in range(draw(st.integers(1, 20)))),
        multi_label=draw(st.booleans()),
        has_none=draw(st.booleans()),
    )


@st.composite
def worlds(draw):
    """A model, and the arguments of tracks for it. At 2 frames a second, some slots are empty."""
    config, seed = draw(configs()), draw(st.integers(0, 1000))
    arguments = random_arguments(
        config,
        seed,
        tracks=draw(st.sampled_from([3, 2, 4])),
        frames=draw(st.sampled_from([14, 1, 4, 24])),
        fps=draw(st.sampled_from([3, 2, 7.5])),
        presence=draw(st.sampled_from([0.8, 1, 0.4])),
        labelled=draw(st.booleans()),
        frame_step=draw(st.sampled_from([1, 1, 2])),
    )
    return random_model(config, seed), arguments
