"""Python callers against a real module. In a script, a line that must be reported ends in `#! TEXT`."""

import re
import shutil
import textwrap

import bindings
import projects
import pytest
from harness import words


@pytest.fixture(scope="module")
def built(shared_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich")
    shared_env.cuext("build", bindings.rich(folder / "project"), "--out", folder / "out").ok()
    return folder


@pytest.fixture
def verify(env, built, tmp_path):
    def run(script, **more):
        projects.write(tmp_path, {"train.py": script, **more})
        return env.cuext("verify", tmp_path, PYTHONPATH=built / "out")

    return run


def expected_lines(script):
    lines = enumerate(textwrap.dedent(script).split("\n"), 1)
    return {number: line.partition("#! ")[2] for number, line in lines if "#! " in line}


def assert_reported(report, script):
    found = re.findall(r"^train\.py:(\d+) (.*)", words(report.fails("stale-binary")), re.MULTILINE)
    found = {int(line): re.sub(r"the (binary|wrapper at \S+|\S+ at \S+)", "it", text) for line, text in found}
    assert found == expected_lines(script)


SIGNATURES = """
    import torch
    from rich_ext import _C

    def calls(x):
        _C.encode(x, 1, 1.5, None)
        _C.encode(x, True, 1, x)
        _C.encode(x, 1, 1.5)  #! passes 3 arguments to encode; it takes 4
        _C.encode(x, 1.5, 1.5, x)  #! passes float as argument 2 of encode; it takes int
        _C.encode(None, 1, 1.5, x)  #! passes None as argument 1 of encode; it takes Tensor
        _C.encode(x, 1, 1.5, x.shape[0])  #! passes int as argument 4 of encode; it takes Optional[Tensor]
        _C.encode(x, 1, 1.5, arg3=x)  #! passes arg3 to encode; it takes no argument of that name
        _C.sample(1), _C.sample(x, 1)
        _C.sample(x, "a")  #! passes str as argument 2 of sample; it takes int in the nearest of 2 overloads
        _C.scale(x), _C.scale(by=1, x=x, mode="a")
        _C.scale(x, 1, "a")  #! passes 3 arguments to scale; it takes at most 2
        _C.scale(x, x=x)  #! passes x twice to scale; it takes it once
        _C.scale(by=1)  #! passes no x to scale; it needs it
        _C.scale(x, mode=1)  #! passes int as mode of scale; it takes str
        _C.tools.pack([1, 2]), _C.limit.bit_length(), _C.scale(x).view(1, 1, 1)
        _C.tools.pack(1)  #! passes int as argument 1 of tools.pack; it takes list[int]
        _C.decode(x)  #! calls decode; it has none
        scene = _C.Scene(1, 2)
        scene.render(x, True), _C.Scene.count(1)
        _C.Scene(1)  #! passes 1 argument to Scene; it takes 2
        _C.make_scene().render(x)  #! passes 1 argument to Scene.render; it takes 2
        a, b = torch.ops.rich.blur(x, 3, sigma=None)
        torch.ops.rich.shift(x, 1), torch.ops.aten.add(x)
        torch.ops.rich.blur(x, 3, 1.0)  #! passes 3 arguments to rich::blur; it takes at most 2
        torch.ops.rich.shift.default(x)  #! passes 1 argument to rich::shift; it takes 2
"""

RESULTS = """
    from rich_ext._C import draw, encode
    from rich_ext._C import decode  #! imports decode; it has none

    def calls(x):
        a, b, c = draw(x, True)
        a, *rest = draw(x, True)
        a, b = draw(x, True)  #! unpacks 2 results from draw; it returns 3
        a = draw(x, True)[3]  #! unpacks at least 4 results from draw; it returns 3
        a, b = encode(x, 1, 1, x)  #! unpacks 2 results from encode; it returns None
        out = draw(x, True)
        if len(out) == 4:
            a, b, c, d = out
        a, b, c, d, e = out  #! unpacks 5 results from draw; it returns 3
"""

ROUTES = """
    import functools, importlib
    import rich_ext._C
    import rich_ext._C as alias
    from helpers import backend, lazy_draw
    from helpers import *
    from rich_ext._C import *
    try:
        from rich_ext import _C as tried
    except ImportError:
        tried = None
    CACHED = None

    def get_backend():
        global CACHED
        if CACHED is None:
            from rich_ext import _C
            CACHED = _C
        return CACHED

    def call(name, *args, **kwargs):
        return getattr(alias, name)(*args, **kwargs)

    class Model:
        def __init__(self):
            self.ext = importlib.import_module("rich_ext." + "_C")
        def run(self, x):
            self.ext.draw(x)  #! passes 1 argument to draw; it takes 2

    def calls(x):
        rich_ext._C.draw(x)  #! passes 1 argument to draw; it takes 2
        alias.draw(x)  #! passes 1 argument to draw; it takes 2
        tried.draw(x)  #! passes 1 argument to draw; it takes 2
        backend.draw(x)  #! passes 1 argument to draw; it takes 2
        starred.draw(x)  #! passes 1 argument to draw; it takes 2
        get_backend().draw(x)  #! passes 1 argument to draw; it takes 2
        lazy_draw(x)  #! passes 1 argument to draw; it takes 2
        a, b = lazy_draw(x, True)  #! unpacks 2 results from draw; it returns 3
        call(f"{'dr'}aw", x)  #! passes 1 argument to draw; it takes 2
        draw(x)  #! passes 1 argument to draw; it takes 2
        undefined(x), functools.partial(alias.draw, x)
        functools.partial(alias.draw, 1)  #! passes int as argument 1 of draw; it takes Tensor
        function = alias.draw
        function(x)  #! passes 1 argument to draw; it takes 2

    def shadowed(alias, x):
        alias.draw(x)
"""

HELPERS = """
    from rich_ext import _C as backend
    starred = backend

    def lazy(name):
        def call(*args, **kwargs):
            from rich_ext import _C
            return getattr(_C, name)(*args, **kwargs)
        return call

    lazy_draw = lazy("draw")
"""

VARIABLES = """
    from rich_ext import _C

    def calls(x, flag):
        args = (x, 1, 1.5)
        _C.encode(*args)  #! passes 3 arguments to encode; it takes 4
        _C.encode(*args, None)
        args += (x,)
        _C.encode(*args)
        args = (x,)
        _C.draw(*args, *[True])
        options = {"by": 1, "fast": True}
        _C.scale(x, **options)  #! passes fast to scale; it takes no argument of that name
        out = None
        _C.draw(out, True)  #! passes None as argument 1 of draw; it takes Tensor
        if flag:
            out = x
        _C.draw(out, True)
        last = None
        for each in x:
            if last is not None:
                _C.draw(last, True)
            last = each
"""

WRAPPERS = """
    import rich_ext
    from rich_ext import Rasterizer, Settings
    from rich_ext import SparseAdam  #! imports SparseAdam; it has none

    def render(x):
        settings = Settings(height=1, debug=False)
        Settings(height=1, antialiasing=True)  #! passes antialiasing to Settings; it takes no argument of that name
        Settings(debug=True)  #! passes no height to Settings; it needs it
        rasterizer = Rasterizer(settings=settings)
        colour, radii = rasterizer(x=x, colours=None)
        colour, radii, depth, alpha = rasterizer(x)  #! unpacks 4 results from Rasterizer.forward; it returns 2
        rasterizer.cuda(), rich_ext.draw(x, settings)
        rich_ext.draw(x)  #! passes 1 argument to draw; it takes 2
"""


@pytest.mark.parametrize(
    "script",
    [SIGNATURES, RESULTS, ROUTES, VARIABLES, WRAPPERS],
    ids=["signatures", "results", "routes", "variables", "wrappers"],
)
def test_reports_exactly_the_calls_that_do_not_fit(verify, script):
    assert_reported(verify(script, **{"helpers.py": HELPERS}), script)


def test_python_refuses_the_same_calls(env, built):
    """Each line of the script is run, and must fail if and only if it is marked."""
    runner = """
    import sys, torch
    from rich_ext import _C
    x, scene, failed = torch.ones(1), _C.Scene(1, 2), []
    for number, line in enumerate(sys.argv[1].split("\\n"), 1):
        try:
            exec(line.strip() if line.startswith(" " * 4) and "aten" not in line else "")
        except NotImplementedError:  # the operator has no kernel
            pass
        except (TypeError, AttributeError, RuntimeError):
            failed.append(number)
    print(failed)
    """
    process = env.run(
        [env.python, "-c", textwrap.dedent(runner), textwrap.dedent(SIGNATURES)], PYTHONPATH=built / "out"
    )
    assert process.stdout.strip() == str(list(expected_lines(SIGNATURES))), process.stderr


def test_counts_what_it_cannot_resolve_and_never_blames_it(verify):
    script = """
    import torch
    import rich_ext
    from rich_ext import _C
    try:
        from rich_ext import SparseAdam
        HAS_ADAM = True
    except ImportError:
        HAS_ADAM = False

    def calls(x, name, args, flag):
        _C.draw(x, True)
        _C.draw(*args)
        getattr(_C, name)(x)
        grown = [x]
        grown.append(True)
        _C.draw(*grown)
        either = (x,) if flag else (x, True)
        _C.draw(*either)
        _C.extra()
        torch.ops.elsewhere.f(x)
        if hasattr(_C, "decode"):
            _C.decode(x)
        if HAS_ADAM:
            _C.draw(x, True, 1)
        try:
            rich_ext.Settings(1, antialiasing=True)
        except TypeError:
            rich_ext.Settings(1)
        if flag:
            rich_ext.draw(x, None, dc=x)
        else:
            rich_ext.draw(x, None)
        major, minor = parse_version(rich_ext)
        if major < 2:
            return
        rich_ext.newer(x)
    """
    calls = verify(script).ok().json["calls"]
    lines = [int(each["place"].partition(":")[2]) for each in calls["unresolved"]]
    assert lines == [13, 14, 17, 19, 20, 21, 23, 25, 27, 31, 37]
    assert calls["checked"] == 3 + 1  # and the wrapper's own


def test_a_function_that_is_chosen_in_one_arm_of_an_if_is_not_called_in_the_other(verify):
    script = """
    from rich_ext import _C

    def step(x, flag):
        if flag:
            if x:
                function = _C.draw
            return function(x, True)
        else:
            if x:
                function = print
            return function(x, 1, 2, 3, 4, 5)
    """
    verify(script).ok()


def test_a_name_whose_import_may_fail_is_not_blamed_where_it_is_called(verify):
    script = """
    try:
        from rich_ext import SparseAdam
        from rich_ext._C import fused, draw
    except ImportError:
        pass

    def step(x):
        SparseAdam(x)
        fused(x)
        draw(x, True, 1)
    """
    assert re.findall(r"\.py:(\d+) (?:passes|calls)", words(verify(script).fails("stale-binary"))) == ["11"]


def test_a_fork_is_not_cured_by_rebuilding(verify):
    finding = verify(WRAPPERS).fails("stale-binary")
    assert ("can't help" in finding["fix"]["text"], finding["fix"]["commands"]) == (True, [])


def test_files_as_people_save_them(verify, tmp_path):
    script = "# -*- coding: latin-1 -*-\r\n# caf\xe9\r\nfrom rich_ext import _C\r\n_C.draw(1)\r\n"
    (tmp_path / "latin.py").write_bytes(script.encode("latin-1"))
    (tmp_path / "marked.py").write_bytes(b"\xef\xbb\xbffrom rich_ext import _C\n_C.draw(1)\n")
    loop = "from rich_ext import _C\na = b\nb = a\ndef f(): return f()\na.x(f())\n"
    report = verify(
        "",
        **{
            "old.py": "import rich_ext\nprint 'no'\n",
            "loop.py": loop,
            "deep.py": "rich_ext = " + "+".join(["1"] * 50000),
        },
    )
    assert re.findall(r"(\w+\.py:\d+) passes", words(report.fails("stale-binary"))) == ["latin.py:4", "marked.py:2"]
    assert "old.py" in words(report.finding("not-checked"))


def test_an_edit_is_seen_after_a_clean_run(verify):
    verify("from helpers import f\nf(1)\n", **{"helpers.py": "from rich_ext._C import sample as f\n"}).ok()
    verify("from helpers import f\nf(1)\n", **{"helpers.py": "from rich_ext._C import draw as f\n"}).fails(
        "stale-binary"
    )


def test_an_installed_wrapper_that_is_older_than_the_checkout(env, built, tmp_path):
    project = shutil.copytree(built / "project", tmp_path / "submodules" / "rich")
    env.cuext("build", project, "--install").ok()
    projects.write(tmp_path, {"train.py": "import rich_ext\nrich_ext.Settings(1, antialiasing=True)\n"})
    assert not env.cuext("verify", tmp_path).fails("stale-binary")["fix"]["commands"]
    wrapper = bindings.WRAPPER.replace("debug: bool = False", "debug: bool = False\n    antialiasing: bool = False")
    projects.write(project, {"rich_ext/__init__.py": wrapper})
    env.apply_fix(env.cuext("verify", tmp_path).fails("stale-binary"))
    env.cuext("verify", tmp_path).ok()


def test_a_script_that_its_own_repository_has_outgrown_is_only_a_warning(env, built, tmp_path):
    project = shutil.copytree(built / "project", tmp_path / "rich")
    projects.write(project, {"scripts/profile.py": "import rich_ext\nrich_ext.gone()\nrich_ext.draw()\n"})
    assert env.cuext("verify", project, PYTHONPATH=built / "out").ok().ids("warning") == ["stale-binary"]


def test_the_note_holds_what_an_import_shows(env, built, tmp_path):
    """Without its notes the module is imported, and compared with sources that the compiler reads."""
    out = shutil.copytree(built / "out", tmp_path / "out")
    (binary,) = out.glob("rich_ext/_C*")
    env.succeeds(["strip", binary])
    env.succeeds(["objcopy", "--dump-section", f".note.cuext.signatures={tmp_path / 'note'}", binary])
    lines = (tmp_path / "note").read_bytes()[20:].rstrip(b"\0").decode().splitlines()
    assert lines[0] == "cuext-signatures 1"
    assert "encode(arg0: Tensor, arg1: int, arg2: float, arg3: Optional[Tensor]) -> None" in lines
    assert "rich::blur(x: Tensor, size: ? = ..., *, sigma: Optional[float] = ...) -> tuple[Tensor, Tensor]" in lines
    env.succeeds(["objcopy", "-R", ".note.cuext", "-R", ".note.cuext.signatures", binary])
    report = env.cuext("verify", built / "project", PYTHONPATH=out).ok()
    assert report.json["verified"]["rich_ext._C"]["compared"] == "signatures"
    projects.write(tmp_path / "user", {"train.py": SIGNATURES})
    assert_reported(env.cuext("verify", tmp_path / "user", PYTHONPATH=out), SIGNATURES)


def test_a_project_that_uses_no_extension(verify):
    verify("import json\n").fails("no-extension", status=2)


def test_only_files_whose_imports_can_lead_to_a_binary_are_parsed(verify):
    script = """
        from relay import (  # (a comment)
            lib,
        )
        lib.deep.ops.native.encode(1)  #! passes 1 argument to encode; it takes 4
    """
    files = {
        "lib/deep/ops.py": "from rich_ext import _C as native\n",
        "relay.py": "import os, \\\n    lib.deep.ops\n",
        "unrelated.py": "import os\nprint 'it speaks of ops, and is in Python 2'\n",
    }
    report = verify(script, **files)
    assert_reported(report, script)
    assert "unrelated.py" not in report.text
