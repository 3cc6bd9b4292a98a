"""What is reused, and that nothing stale ever is."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import projects


def answer(env, report):
    return env.evaluate("_demo", "m.answer", PYTHONPATH=Path(report.module["path"]).parent)


def test_a_second_checkout_compiles_nothing_and_has_the_same_fingerprint(env, tmp_path):
    first = env.cuext("build", projects.plain(tmp_path / "one" / "project", answer=1001)).module
    second = env.cuext("build", shutil.copytree(tmp_path / "one" / "project", tmp_path / "another place"))
    assert (first["cached"], second.module["cached"]) == (False, True)
    assert second.module["fingerprint"] == first["fingerprint"]
    assert "compiled" not in second.stderr


def test_only_what_an_edit_reaches_is_compiled_even_with_its_old_time_restored(env, tmp_path):
    first = env.cuext("build", projects.plain(tmp_path, answer=1002))
    header = tmp_path / "src/answer.h"
    before = header.stat()
    projects.set_answer(tmp_path, 1003)
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = env.cuext("build", tmp_path)
    assert answer(env, second) == "1003"
    assert second.module["fingerprint"] != first.module["fingerprint"]
    assert "compiled src/kernel.cu" in second.stderr
    assert "binding.cpp" not in second.stderr


def test_a_new_header_that_hides_an_old_one_is_seen(env, tmp_path):
    projects.plain(tmp_path, extension='include_dirs=["first", "second"]')
    files = {"src/answer.h": "#include <value.h>\n", "first/notes.txt": "", "second/value.h": "#define ANSWER 2\n"}
    assert answer(env, env.cuext("build", projects.write(tmp_path, files))) == "2"
    assert answer(env, env.cuext("build", projects.write(tmp_path, {"first/value.h": "#define ANSWER 1\n"}))) == "1"


def test_setup_py_runs_again_only_when_something_that_it_read_changes(env, tmp_path):
    runs = tmp_path / "runs"
    before = f"import ctypes, flags\nctypes.CDLL(None).mkdir({bytes(runs)!r}, 0o700)"  # leaves no trace in Python
    project = projects.plain(tmp_path / "p", answer="VALUE", before=before, extension="define_macros=flags.MACROS")
    projects.write(project, {"flags.py": "MACROS = [('VALUE', '1')]\n"})
    env.cuext("build", project).ok()
    runs.rmdir()
    env.cuext("build", project, "--install").ok()
    env.cuext("build", project).ok()
    assert not runs.exists()
    projects.write(project, {"flags.py": "MACROS = [('VALUE', '2')]\n"})
    assert "flags.py" in env.cuext("verify", project).fails("stale-binary")["summary"]
    assert answer(env, env.cuext("build", project)) == "2"


def test_a_new_source_behind_a_link_is_seen(env, tmp_path):
    project = projects.plain(tmp_path / "project")
    (project / "src").rename(tmp_path / "shared")
    (project / "src").symlink_to(tmp_path / "shared")
    projects.write(project, {"setup.py": projects.setup_py("glob.glob('src/*.c*')", "_demo", before="import glob")})
    env.cuext("build", project).ok()
    projects.write(project, {"src/new.cpp": "int added() { return 1005; }\n"})
    assert "compiled src/new.cpp" in env.cuext("build", project).ok().stderr


def test_an_edit_to_a_python_file_is_installed_without_compiling(env, tmp_path):
    env.cuext("build", projects.packaged(tmp_path), "--install").ok()
    projects.write(tmp_path, {"demo/__init__.py": "edited = True\n"})
    assert env.cuext("build", tmp_path, "--install").module["cached"]
    assert env.evaluate("demo", "m.edited") == "True"


def test_a_damaged_cache_is_only_slower(env, tmp_path):
    cache, project = tmp_path / "cache", projects.plain(tmp_path / "project")
    first = env.cuext("build", project, CUEXT_CACHE_DIR=cache).module
    for file in cache.rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    second = env.cuext("build", project, CUEXT_CACHE_DIR=cache)
    assert answer(env, second) == "42"
    assert (second.module["cached"], second.module["fingerprint"]) == (False, first["fingerprint"])


def test_builds_at_once_share_a_cache(env, tmp_path):
    project = projects.plain(tmp_path, answer=1004)
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda _: env.cuext("build", project), range(3)))
    assert len({report.module["fingerprint"] for report in reports}) == 1
    assert {answer(env, report) for report in reports} == {"1004"}
