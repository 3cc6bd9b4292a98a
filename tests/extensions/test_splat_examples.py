"""examples/fit_splats.py and examples/render_ply.py, run as scripts."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from cuext_rasterizer import Camera, rasterize
from PIL import Image
from rasterizer_scenes import gaussians
from saved_pictures import psnr, read


def test_splats_fit_each_picture(example, device, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    Image.radial_gradient("L").resize((40, 24)).save("round.jpg")
    Image.effect_mandelbrot((24, 40), (-2, -1.5, 1, 1.5), 20).save("set.png")
    example("fit_splats.py", "round.jpg", "set.png", "--splats", "150", "--steps", "100", "--device", device)
    printed = capsys.readouterr()
    assert "100/100" in printed.err
    for name, score in zip(("round.jpg", "set.png"), re.findall(r"PSNR (\S+) dB", printed.out), strict=True):
        render, truth = read(f"splats/{Path(name).stem}.png"), read(name)[..., None]
        assert np.mean((render - truth) ** 2) < truth.var() / 10
        assert float(score) == pytest.approx(psnr(render, truth), abs=1)


def test_a_picture_is_not_overwritten(refusal):
    Image.new("RGB", (4, 4)).save("a.png")
    assert "would overwrite" in refusal("fit_splats.py", "a.png", "--out", ".")
    assert "b.png: cannot read" in refusal("fit_splats.py", "b.png")


def write_ply(scene, form="binary_little_endian", newline="\n"):
    """As the original trainer saves it: before the activations, with normals, and the harmonics colour by colour."""
    parts = {
        "f_dc": scene["shs"][:, 0],
        "f_rest": scene["shs"][:, 1:].transpose(1, 2).flatten(1),
        "scale": scene["scales"].log(),
        "rot": scene["rotations"],
    }
    names = [
        "x",
        "y",
        "z",
        "nx",
        "opacity",
        *(f"{name}_{at}" for name, part in parts.items() for at in range(part.shape[1])),
    ]
    table = torch.column_stack([scene["means"], torch.zeros(60), scene["opacities"].logit(), *parts.values()]).numpy()
    header = ["ply", f"format {form} 1.0", "comment by a test", "element vertex 60"]
    header += [*(f"property float {name}" for name in names), "end_header", ""]
    with open("scene.ply", "wb") as file:
        file.write(newline.join(header).encode())
        if form == "ascii":
            np.savetxt(file, table, newline=newline)
        else:
            file.write(table.astype(">f4" if "big" in form else "<f4").tobytes())


@pytest.mark.parametrize(
    ("form", "newline", "harmonics"),
    [("binary_little_endian", "\n", 16), ("binary_big_endian", "\n", 1), ("ascii", "\r\n", 4)],
)
def test_a_ply_file_renders_as_its_gaussians_do(example, device, form, newline, harmonics):
    scene = gaussians(harmonics=harmonics)
    del scene["background"]
    write_ply(scene, form, newline)
    view = ["--width", "48", "--height", "32", "--eye", "0", "-1", "-5", "--target", "0", "0", "0"]
    example("render_ply.py", "scene.ply", *view, "--device", device)
    want = rasterize(Camera.look_at((0, -1, -5), (0, 0, 0), (0, -1, 0), 48, 32, 50), **scene).color
    assert np.abs(read("render.png") - 255 * want.clamp(0, 1).permute(1, 2, 0).numpy()).max() < 1.5


def test_the_default_camera_sees_the_scene(example, capsys):
    write_ply(gaussians())
    example("render_ply.py", "scene.ply", "--width", "64", "--height", "64")
    assert int(capsys.readouterr().out.split()[0]) > 50 and read("render.png").std() > 10


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a PLY file"),
        (lambda data: data[:100], "header does not end"),
        (lambda data: data[:-5], "ends after 59 of its 60"),
        (lambda data: data.replace(b"vertex 60", b"vertex 99999999999"), "ends after 60"),
        (lambda data: data.replace(b"rot_3", b"other"), "lack rot_3"),
        (lambda data: data.replace(b"float nx", b"list uchar int nx"), "unknown type"),
        (lambda data: data.replace(b"comment by a test", b"element chunk 1"), "compressed"),
    ],
)
def test_a_bad_file_is_explained(refusal, damage, message):
    write_ply(gaussians())
    Path("scene.ply").write_bytes(damage(Path("scene.ply").read_bytes()))
    assert message in refusal("render_ply.py", "scene.ply")
