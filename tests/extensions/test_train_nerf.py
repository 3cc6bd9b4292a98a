"""examples/train_nerf.py, run as a script."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from saved_pictures import psnr, read


@pytest.fixture
def train(example):
    return partial(example, "train_nerf.py")


def test_it_learns_the_scene_and_reports_the_psnr_of_what_it_saved(train, device, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    train("--device", device, "--size", "24", "--steps", "150", "--out", "a/b")
    saved, printed = json.loads(Path("a/b/psnr.json").read_text()), capsys.readouterr()
    assert f"PSNR {saved['mean']:.2f} dB" in printed.out and "150/150" in printed.err
    assert len(saved["views"]) == 4
    for view, score in enumerate(saved["views"]):
        render, truth = np.split(read(f"a/b/view-{view}.png"), 2, axis=1)
        assert score == pytest.approx(psnr(render, truth), abs=0.01)
        assert score > psnr(truth.mean((0, 1)), truth) + 7


@pytest.mark.parametrize("arguments", ["--out file", "--steps 0", "--size 0", "--size 5000"])
def test_bad_input_names_the_option(refusal, arguments):
    Path("file").touch()
    assert f"error: {arguments.split()[0]}" in refusal("train_nerf.py", *arguments.split())


def test_a_missing_extension_gets_the_command_that_builds_it(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuext_ray_marching", None)
    with pytest.raises(SystemExit, match="cuext build hash-encoder ray-marching --install"):
        train()
