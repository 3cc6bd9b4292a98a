"""Python code that has aged: what is named, and what the patch makes of it."""

import subprocess
import textwrap

import projects
import tiny
from harness import BINARY, IMPORT_TORCH, snapshot

NAMES = """\
    import collections, base64, itertools, yaml
    import numpy, numpy as onp
    import torch._six
    from collections import OrderedDict, Mapping, Iterable as Many
    from numpy import (
        Inf,  # no limit
        float as real,
        zeros,
    )
    from PIL import Image
    from torch._six import string_classes, container_abcs, inf
    import cPickle

    def shadowing(float, kind=onp.float):
        return onp.float(float), kind

    def lazy():
        from torch._six import int_classes, nan; from collections import Set, deque
        return int_classes, nan != nan, Set.__name__, deque.__name__

    assert (onp.int, numpy.object, onp.str, onp.complex, real) == (int, object, str, complex, float)
    assert shadowing(2) == (2.0, float) and lazy() == (int, True, "Set", "deque")
    assert f"{onp.int('7')}" == "7" and zeros(1, dtype=onp.float_).dtype == "float64"
    assert Inf == inf == torch._six.inf == onp.infty > 1e308 and onp.isnan(onp.NaN) and torch._six.PY3
    assert (onp.product([2, 3]), onp.alltrue([1, 0]), onp.linalg.linalg.det([[2.0]])) == (6, False, 2)
    assert isinstance(OrderedDict(), Mapping) and isinstance([], Many) and isinstance((), collections.Sequence)
    assert container_abcs.Mapping is Mapping and isinstance("", string_classes)
    assert Image.new("L", (4, 4), 9).resize((2, 2), Image.ANTIALIAS).getpixel((0, 0)) == 9 and Image.CUBIC == 3
    assert Image.fromarray(numpy.full((1, 1, 3), 200).astype(numpy.byte), "RGB").getpixel((0, 0)) == (200, 200, 200)
    assert yaml.load("a: !!python/tuple [1]",) == {"a": (1,)} and list(yaml.load_all("1")) == [1]
    assert cPickle.loads(cPickle.dumps(3)) == 3 and base64.decodestring(b"YQ==") == b"a"
    assert list(itertools.izip("a", "b")) == [("a", "b")]
    halves = torch.tensor([[2.0, 0.0], [5.0, 3.0]])
    assert torch.symeig(halves, eigenvectors=True)[0].tolist() == [2, 3] and torch.matrix_rank(halves) == 2
    assert torch.symeig(halves, True, upper=False).eigenvalues[0] < 0
    optimizer = torch.optim.SGD([halves], 1)
    assert torch.optim.lr_scheduler.StepLR(optimizer, 3, verbose=True, gamma=0.5).gamma == 0.5
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer,  # and a comment
        verbose=False,
        patience=7,
    )
    assert plateau.patience == 7
    assert torch.optim.Adam([halves], **dict(betas=[0, 0.99])).defaults["betas"][0] == 0

    class Endless(torch.utils.data.Sampler):
        def __init__(self, dataset):
            super(Endless, self).__init__(dataset)
            self.size = len(dataset)

    assert Endless("ab").size == 2
"""
FUNCTIONS = '''\
    import torch
    from torch.autograd import Function

    class Affine(Function):
        def __init__(self, scale, shift=1):
            super(Affine, self).__init__()
            self.scale, self.shift = float(scale), shift

        def forward(self, x, settings):
            """Two lines
            of text."""
            self.save_for_backward(x, settings)
            return x * settings * self.scale + self.shift

        def backward(self, grad):
            x, y = self.saved_tensors
            if not self.needs_input_grad[1]:
                return (
                    grad * y * self.scale,
                    None,  # a constant
                )
            both = [grad * y * self.scale, grad * x * self.scale]
            return tuple(both)

    class Power(torch.autograd.Function):
        def __init__(self, n):
            self.n, self.x = n, None
        def forward(self, x):
            self.x = x
            return x ** self.n
        def backward(self, grad):
            return grad * self.n * self.x ** (self.n - 1)

    class Reverse(Function):
        def forward(self, x):
            return x.clone()
        def backward(self, grad):
            return -grad
'''
CALLERS = """\
    import torch
    from ops import functions
    from ops.functions import Affine, Power as Raise

    class Cube(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.f = Raise(3)
        def forward(self, x):
            return self.f(x) + self.f(2 * x)

    def results(f, y_has_grad=True):
        x, y = torch.tensor([1.0, -2.0], requires_grad=True), torch.tensor([3.0, 5.0], requires_grad=y_has_grad)
        out = f(x, y)
        out.sum().backward()
        return [each if each is None else each.tolist() for each in (out, x.grad, y.grad)]

    for y_has_grad in (True, False):
        ours = results(lambda x, y: Affine(2, shift=4)(x, y), y_has_grad)
        assert ours == results(lambda x, y: x * y * 2 + 4, y_has_grad)
    assert results(lambda x, y: Cube()(x)) == results(lambda x, y: 9 * x**3)
    assert results(lambda x, y: functions.Reverse()(x)) == [[1, -2], [-1, -1], None]
"""
HARMLESS = '''\
    """np.float in a text"""
    import collections, contextlib, sys, yaml
    import numpy as np  # np.int
    import torch
    from torch.autograd import Function
    from . import imp
    from other import Image
    OLD = tuple(map(int, torch.__version__.split(".")[:2])) < (1, 9)
    try:
        from torch._six import inf
    except ImportError:
        from math import inf
    try:
        from collections.abc import Mapping
    except ImportError:
        from collections import Mapping
    with contextlib.suppress(AttributeError):
        np.object
    if OLD:
        from torch._six import container_abcs
    kind = np.float if hasattr(np, "float") else float
    sys.version_info < (3, 3) and collections.Iterable
    np.complex = complex
    np.complex(1), np.bool, np.float32, Image.ANTIALIAS, yaml.load("", yaml.SafeLoader), yaml.load("", **{})

    def parameter(np):
        return np.float

    def early():
        if np.__version__ >= "1.20":
            return int
        return np.int

    class Works(Function):
        def forward(self, x):
            return x

    Works.apply(1), Works().apply(1)
'''
BY_HAND = """\
    import numpy as np, time, torch
    options = parse_arguments()
    from torch.autograd import Function

    class Counter(Function):
        def __init__(self):
            self.calls = 0
        def forward(self, x):
            self.calls += 1
            return x * self.calls

    class Helped(Function):
        def forward(self, x):
            return self.twice(x)
        def twice(self, x):
            return 2 * x

    class Watched(Function):
        def forward(self, x):
            self.last = x
            return x

    count, watched = Counter(), Watched()
    count(1), Helped()(1), watched(1), watched.last
    try:
        torch.solve(1, 2)
    except KeyError:
        torch.symeig(1)
    if options.version == 2:
        time.clock()
    torch.matrix_rank(1, symmetric=True)
"""


def write(folder, files):
    """A project that builds, with these other files."""
    tiny.project(folder)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def apply_patch(env, project):
    before = snapshot(project)
    process = subprocess.run([BINARY, "build", project, "--print-patch"], env=env.variables, capture_output=True)
    assert process.returncode == 0 and snapshot(project) == before, process.stderr
    subprocess.run(["patch", "-p1"], input=process.stdout, cwd=project, check=True)
    return process.stderr.decode()


def test_patched_code_gives_the_old_values_and_gradients_and_keeps_its_bytes(env, tmp_path):
    encoded = {
        "latin.py": b"# coding: latin-1\r\nimport collections\r\nx = '\xe9\xe9', collections.Set  # \xe9",
        "marked.py": b"\xef\xbb\xbfimport numpy as np; x = '\xc3\xa9', np.int\n\x0c\nif x:\n\tx = np.int\n",
    }
    files = {"names.py": NAMES, "ops/functions.py": FUNCTIONS, "callers.py": CALLERS, **encoded}
    project = write(tmp_path, {**files, "fast.pyx": "cimport numpy as np\ncdef np.int_t whole = np.int(7.5)"})
    before = "import numpy as np\nlater = lambda: np.int"
    tiny.project(project, before=before, extension="extra_compile_args=['-std=c++14']")
    assert "warning[removed-python-api]" in apply_patch(env, project)
    env.succeeds([env.python, "-c", f"{IMPORT_TORCH}; import names, callers, latin, marked"], cwd=project)
    assert (project / "latin.py").read_bytes() == (
        b"# coding: latin-1\r\nimport collections.abc\r\nimport collections\r\n"
        b"x = '\xe9\xe9', collections.abc.Set  # \xe9"
    )
    assert (project / "marked.py").read_bytes() == encoded["marked.py"].replace(b"np.int", b"int")
    assert "# no limit" in (project / "names.py").read_text()
    assert "functions.Reverse.apply(x)" in (project / "callers.py").read_text()
    assert (project / "fast.pyx").read_text() == "cimport numpy as np\ncdef np.int64_t whole = int(7.5)"
    setup = (project / "setup.py").read_text()
    assert "lambda: int" in setup and "c++14" not in setup
    assert env.cuext("build", project, "--print-patch", "--strict").ok().json["patch"] == ""


def test_what_works_is_passed_and_what_has_no_sure_repair_is_only_named(env, tmp_path):
    files = {
        "harmless.py": HARMLESS,
        "by_hand.py": BY_HAND,
        "two.py": "x = 1\nprint 'x'\n",
        "own/imp.py": "",
        "own/user.py": "import imp\n",
        "layers/__init__.py": "from .module import Norm\n",
        "layers/module.py": "class Norm:\n    pass\n",
        "layers/function.py": "import torch\nclass Norm(torch.autograd.Function):\n    def forward(self, x): pass\n",
        "net.py": "from layers import Norm\nNorm()(1)\n",
    }
    report = env.cuext("build", write(tmp_path, files), "--print-patch").ok()
    assert report.json["patch"] == ""
    assert [line.split(" is ")[0].split(": it ")[0] for line in report.finding("removed-python-api")["evidence"]] == [
        "by_hand.py:5: Counter",
        "by_hand.py:12: Helped",
        "by_hand.py:18: Watched",
        "by_hand.py:26: torch.solve",
        "by_hand.py:28: torch.symeig",
        "by_hand.py:30: time.clock",
        "by_hand.py:31: torch.matrix_rank",
        "two.py:2",
    ]


def test_a_large_package_is_judged_by_its_version_and_not_imported(env, tmp_path):
    package = {
        "torchvision/__init__.py": "raise SystemExit(1)",
        "torchvision/version.py": "__version__ = '0.17.0a0+cpu'",
    }
    projects.write(env.site, package)
    script = """\
        from torchvision.transforms.functional_tensor import crop
        from torchvision.io import write_video  # removed later
        from skimage.draw import circle  # not installed
    """
    report = env.cuext("build", write(tmp_path, {"train.py": script}), "--print-patch").ok()
    assert "+from torchvision.transforms._functional_tensor import crop" in report.json["patch"]
    assert [line.split()[0] for line in report.finding("removed-python-api")["evidence"]] == ["train.py:1:"]
