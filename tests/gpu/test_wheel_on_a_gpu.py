"""A wheel that was made with no GPU in sight runs on one."""

import projects
import pytest
from wheels import only_wheel, served

pytestmark = pytest.mark.gpu


def test_a_wheel_for_torchs_archs_is_chosen_for_this_gpu_and_runs(env, tmp_path):
    project = projects.with_torch(tmp_path / "project")
    made = env.cuext("wheel", project, "--out", tmp_path / "dist", CUDA_VISIBLE_DEVICES="")
    assert only_wheel(made).is_file() and len(made.pairing["archs"]) > 3
    env.cuext("index", tmp_path / "dist").ok()
    with served(tmp_path / "dist") as url:
        report = env.cuext("build", project, "--install", "--prebuilt", url, no_proxy="127.0.0.1")
    assert report.pairing is None and env.cuext("verify", "--strict").ok()
    assert env.evaluate(report.module["name"], "m.twice(torch.ones(2).cuda()).tolist()") == "[2.0, 2.0]"
