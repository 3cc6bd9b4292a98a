"""The part of tests/e2e/test_original_failures.py that needs a GPU."""

import faulty
import pytest
import splatter
from harness import words

pytestmark = pytest.mark.gpu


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
    env.succeeds([env.python, "train.py", "render", 256], cwd=project)
    crash = env.run([env.python, "train.py", "render", 300], cwd=project)
    assert (crash.stdout + crash.stderr).count("Assertion `") > 100
    (finding,) = env.explain(crash.stdout + crash.stderr).findings
    assert finding["summary"].endswith(f"kernels.cu:{faulty.marked(project, 'assertion')[1]}: count < kMaxHits")
    assert words(finding).count("Assertion `") == 1
