"""The part of tests/e2e/test_original_failures.py that needs a GPU."""

import faulty
import pytest
import splatter
import torch
from harness import words

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no CUDA device")]


def test_debug_gives_the_line_that_an_update_brought(env, tmp_path):
    project, command = splatter.project(tmp_path), (env.python, "train.py", "backward", 5000)
    before = faulty.debug(env, *command, cwd=project).ok()
    if "sanitizer-missing" in before.ids("warning"):
        pytest.skip("this toolkit has no compute-sanitizer")
    assert "no-fault" in before.ids("note")
    after = faulty.debug(env, *command, cwd=splatter.update(project))
    assert "argument 2, float32[1024]" in words(after.fails("illegal-memory-access"))
    (fault,) = after.json["debug"]["faults"]
    assert (fault["file"], fault["line"]) == faulty.marked(project, "astray")


def test_explain_folds_the_assertions_of_over_256_shapes(env, tmp_path):
    project = splatter.project(tmp_path)
    env.cuext("build", project, "--install").ok()
    assert env.run([env.python, "train.py", "render", 256], cwd=project).returncode == 0
    crash = env.run([env.python, "train.py", "render", 300], cwd=project)
    assert (crash.stdout + crash.stderr).count("Assertion `") > 100
    (env.cwd / "log").write_text(crash.stdout + crash.stderr)
    (finding,) = env.cuext("explain", "log").findings
    assert finding["summary"].endswith(f"kernels.cu:{faulty.marked(project, 'assertion')[1]}: count < kMaxHits")
    assert words(finding).count("Assertion `") == 1
