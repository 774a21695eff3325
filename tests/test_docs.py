"""The manual's commands and snippets run, in a folder that has every file that they name."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.clips import add_video
from tests.test_action_genome import person, save, thing
from tests.test_dataset import stories
from tests.test_readers import CSV, RELATIONS
from tests.test_ros import write_bag
from vrf_fast import read_tracks
from vrf_fast.readers.vidor import write_vidor

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: page.read_text() for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
COMMANDS = {
    name: re.findall(r"^    (?:.*&& )?vrf (.*)", text, re.MULTILINE) for name, text in PAGES.items()
}
# Options that make a command quick. The last of two counts.
QUICK = {
    "train": "--epochs 1",
    "tables": "--epochs 1 --seeds 1 --tables 7 --d-model 32 --d-graph 8",
    "extract": "--backbone mobilenetv3_small_100.lamb_in1k",
    "track": "--stride 20",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.fixture
def home(vrf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vrf("demo", "--save", "drink.json")
    Path("boxes.csv").write_text(CSV)
    return tmp_path


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "holding"),
        ("forecasting.md", "(2, 6, 6)"),
        ("training.md", "change_ap"),
        ("robots.md", "not_holding"),
        ("your-data.md", "(99, 6, 6)"),
    ],
)
def test_python_examples(home, capfd, page, printed):
    exec("\n".join(blocks(page, "python")), {})
    assert printed in capfd.readouterr().out


def test_the_track_file_examples(home):
    Path("a.json").write_text(blocks("formats.md", "json")[0])
    for name, text in zip(("b.csv", "b.relations.csv"), blocks("formats.md", "csv"), strict=True):
        Path(name).write_text(text)
    table = read_tracks("b.csv", fps=30, frame_size=(640, 480))
    assert table.boxes.tolist() == read_tracks("a.json").boxes.tolist()
    assert table.relations == ((1, 2, "holding", 0, 1),)


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = ROOT / ("" if name == "README.md" else "docs") / (path or name)
            assert target.exists(), (name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    name,
                    anchor,
                )


def furnish(home, data):
    for seed, name in enumerate(["a", "b", "clip"]):
        add_video(home, name, seed)
    for name in ("train", "test", "new", "kitchen"):
        shutil.copytree("tracks", name)
    for name in ("labelled", "vidor", "action_genome"):
        Path(name).mkdir()
    for name in "ab":
        Path("labelled", f"{name}.csv").write_text(CSV)
        RELATIONS.to_csv(Path("labelled", f"{name}.relations.csv"))
    for video in stories():
        write_vidor(Path("vidor", f"{video.name}.json"), video)
    contacts = "not_contacting", "touching", "holding", "wearing"
    objects = {
        f"V{v}.mp4/{i + 1}.png": [thing("bag", c)] for v in range(8) for i, c in enumerate(contacts)
    }
    save(Path("action_genome"), objects, dict.fromkeys(objects, person()))
    Path("glove.6B.300d.txt").write_text("hand 0.1 0.2\ncup 0.3 0.1\n")
    write_bag(home / "run1")
    for name, path in {
        "park.mp4": "videos/ILSVRC2015_train_00005012.mp4",
        "mot.txt": "mot/TUD-Campus.test.txt",
        "annotations.xml": "cvat/video_0130.xml",
        "vidvrd": "vidvrd",
        "cad120": "cad120",
    }.items():
        Path(name).symlink_to(data / path)


@pytest.mark.real_data
@pytest.mark.parametrize("page", [name for name in PAGES if COMMANDS[name]])
def test_commands(vrf, home, data, page):
    furnish(home, data)
    for line in COMMANDS[page]:
        words = shlex.split(line.replace("--device cuda", "--device cpu"), comments=True)
        quick = QUICK.get("track" if words[1:2] == ["park.mp4"] else words[0], "")
        status, _, message = vrf(*words, *quick.split())
        assert status == 0, (line, message)
    if page in ("video.md", "many-files.md"):
        exec(blocks(page, "python")[0], {})
    if page == "video.md":
        exec(blocks("formats.md", "python")[0], {})
