"""examples/fit_image.py, run as a script."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from saved_pictures import psnr, read


@pytest.fixture
def fit(example, capsys):
    """Run the script and return the PSNR that it prints."""

    def run(*arguments):
        example("fit_image.py", *arguments)
        return float(re.search(r"^PSNR (\S+) dB", capsys.readouterr().out, re.MULTILINE)[1])

    return run


def test_the_defaults_fit_well(fit, device):
    assert fit("--device", device) > 35
    assert read("fit.png").shape == (256, 256, 3)


def test_the_printed_psnr_is_that_of_the_saved_picture(fit):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)).save("in.png")
    printed = fit("--image", "in.png", "--out", "out.png", "--steps", "30")
    assert printed == pytest.approx(psnr(read("out.png"), read("in.png")), abs=0.01)


@pytest.mark.parametrize(("mode", "grey"), [("L", 100), ("RGBA", (100, 100, 100, 255)), ("I;16", 100 * 257)])
@pytest.mark.parametrize(("size", "shape"), [((1, 1), (1, 1, 3)), ((80, 40), (10, 20, 3))])
def test_other_modes_and_sizes(fit, mode, grey, size, shape):
    Image.new(mode, size, grey).save("in.png")
    fit("--image", "in.png", "--size", "20", "--steps", "60")
    assert read("fit.png") == pytest.approx(np.full(shape, 100), abs=4)


@pytest.mark.parametrize(
    "arguments",
    [
        "--image missing.png",
        "--image text.png",
        "--image .",
        "--out missing/fit.png",
        "--out .",
        "--out in.png --image in.png",
        "--steps 0",
        "--size -3",
        "--device cuda",
    ],
)
def test_bad_input_names_the_option(refusal, monkeypatch, arguments):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    Path("text.png").write_text("not a picture")
    Image.new("RGB", (4, 4)).save("in.png")
    assert re.search(f"error: (argument )?{arguments.split()[0]}", refusal("fit_image.py", *arguments.split()))


def test_a_missing_encoder_gets_the_command_that_builds_it(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuext_hash_encoder", None)
    with pytest.raises(SystemExit, match="cuext build hash-encoder --install"):
        fit()
