"""The manual against the program: the README's commands, the reference of commands, and links."""

import re

import projects
import pytest
from harness import BINARY, ROOT, write_program

README = (ROOT / "README.md").read_text()
REFERENCE = (ROOT / "docs/commands.md").read_text()
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.S | re.M)


def as_pattern(line):
    """Versions and counts may differ from machine to machine, and `...` stands for anything."""
    parts = (re.sub(r"\d+(\\\.\d+)*", r"[\\d.]+", re.escape(part.strip())) for part in line.split("..."))
    return ".*".join(parts)


@pytest.fixture
def clone(env):
    """A repository that is laid out and aged as torch-ngp is."""
    aged = "extra_compile_args={'cxx': ['-std=c++14'], 'nvcc': ['-std=c++14']}"
    projects.plain(env.cwd / "gridencoder", "_gridencoder", name="gridencoder", extension=aged)
    log = "RuntimeError: Ninja is required to load C++ extensions\n"
    return projects.write(env.cwd, {"train.py": "import torch, _gridencoder\n", "build.log": log})


def test_the_readme_s_session_prints_what_it_shows(env, clone):
    (session,) = blocks("console")
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M)
    assert len(steps) >= 2
    for command, shown in steps:
        process = env.succeeds(["sh", "-c", command])
        assert [line for line in shown.splitlines() if not re.search(as_pattern(line), process.stdout)] == []


@pytest.mark.slow
def test_the_readme_s_other_commands_succeed(env, clone):
    """They take minutes. Its ci/ scripts are left to .ci/run, which runs this suite through them."""
    commands = [line for block in blocks("sh") for line in block.splitlines() if line.startswith("cuext ")]
    assert commands
    write_program(env.cwd / "bin" / "pip", 'exec python -m pip "$@"')  # The environment only borrows the package.
    activated = f"{env.python.parent}:{env.cwd / 'bin'}:{env.variables['PATH']}"
    for command in commands:
        env.succeeds(["sh", "-c", command], PATH=activated, PIP_NO_INDEX="1")


def test_ci_runs_the_readme_s_scripts():
    scripts = re.findall(r"^ci/\S+", "".join(blocks("sh")), re.M)
    assert scripts and all(script in (ROOT / ".ci/run").read_text().split() for script in scripts)


def from_help(env, *command):
    """The subcommands and the flags of a command, with those of its subcommands if it is not cuext itself."""
    text = env.run([BINARY, *command, "--help"]).stdout
    names = set(re.findall(r"^  ([a-z]+)", text.partition("Subcommands:")[2], re.M))
    flags = set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", text, re.M)) - {"--help"}
    for name in names if command else ():
        flags |= from_help(env, *command, name)[1]
    return names, flags


def test_the_reference_has_each_command_with_its_flags_and_no_others(env):
    introduction, *parts = re.split(r"^## (.*)\n", REFERENCE, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    common = set(re.findall(FLAG, "".join(re.findall(r"^\|[^|]*", sections.pop("Options"), re.M))))
    by_command = {name: text for title, text in sections.items() for name in title.split(" and ")}
    helps = {name: from_help(env, name) for name in from_help(env)[0]}
    assert by_command.keys() == helps.keys() == set(re.findall(r"`cuext (\w+)", introduction))

    offered = set().union(*(flags for _, flags in helps.values()))
    assert common <= offered
    for name, (subcommands, flags) in helps.items():
        text = by_command[name]
        assert flags - common - set(re.findall(FLAG, text)) == set(), name
        assert [each for each in subcommands if not re.search(rf"\b{each}\b", text)] == [], name
        assert set(re.findall(rf"^\| `({FLAG})", text, re.M)) <= flags, name
    assert set(re.findall(FLAG, REFERENCE)) - offered == {"--no-build-isolation", "--dryrun", "--gpus"}  # other tools'


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert len(anchors(page)) == len(set(anchors(page)))
    assert page.name == "README.md" or f"(docs/{page.name})" in README
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
