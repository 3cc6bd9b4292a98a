import projects
import pytest
import torch

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no CUDA device")]

TWICE = "m.twice(torch.arange(3.0, device='cuda')).tolist()"


def test_doctor_sees_the_gpus_that_torch_sees(env):
    report = env.cuext("doctor").ok()
    expected = [
        (torch.cuda.get_device_name(index), "{}.{}".format(*torch.cuda.get_device_capability(index)))
        for index in range(torch.cuda.device_count())
    ]
    assert [(gpu["name"], gpu["arch"]) for gpu in report.json["machine"]["gpus"]] == expected
    assert set(report.pairing["archs"]) == {arch for _, arch in expected}
    assert "no-gpu" not in report.ids("note")


@pytest.mark.parametrize("visible", [True, False])
def test_a_kernel_runs_whether_or_not_the_build_saw_the_gpu(env, tmp_path, visible):
    hidden = {} if visible else {"CUDA_VISIBLE_DEVICES": ""}
    env.cuext("build", projects.with_torch(tmp_path), "--install", **hidden).ok()
    env.cuext("verify", tmp_path, "--strict").ok()
    assert env.evaluate("_twice", TWICE) == "[0.0, 2.0, 4.0]"


def test_verify_foresees_a_missing_kernel_image(env, tmp_path):
    other = "7.5" if torch.cuda.get_device_capability()[0] != 7 else "9.0"
    env.cuext("build", projects.with_torch(tmp_path), "--install", "--arch", other).ok()
    finding = env.cuext("verify", tmp_path).fails("no-kernel-image")
    launched = env.run([env.python, "-c", f"import torch, _twice as m; {TWICE}; torch.ones(1, device='cuda').sum()"])
    assert "no kernel image" in launched.stderr
    env.apply_fix(finding)
    assert env.evaluate("_twice", TWICE) == "[0.0, 2.0, 4.0]"
