"""Completion, in the real shells."""

import shutil

import pytest

# zsh completes only in its line editor, so its two builtins are stand-ins that print what they would offer.
ASKING = {
    "bash": """eval "$(cuext completion bash)"; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _cuext cuext "${COMP_WORDS[-1]}"; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """autoload -U compinit; compinit -uD; eval "$(cuext completion zsh)"; words=(${=1}); CURRENT=$#words
        compadd() { print -l -- ${(P)2} }; _files() { print -l ${words[-1]}*(N) }; $_comps[cuext]""",
    "fish": "cuext completion fish | source; complete -C $argv[2]",
}
OFFERS = {
    "cuext wh": ["wheel"],
    "cuext toolchain i": ["install"],
    "cuext wheel . --arch 8.6 --sh": ["--shard"],
    "cuext toolchain install --only c": ["cuda"],
    "cuext build h": ["hash-encoder", "here"],
    "cuext build hash-encoder --as s": ["stable-dreamfusion"],
    "cuext build --out h": ["here"],
}


@pytest.mark.parametrize("shell", ASKING)
def test_commands_flags_values_and_files(env, shell):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    for name in ("here", "cursor", "where", "setup.py"):
        (env.cwd / name).touch()
    for line, offers in OFFERS.items():
        done = env.run([shell, "-c", ASKING[shell], shell, line])
        offered = [offer.split("\t")[0] for offer in done.stdout.splitlines() if offer]
        assert (sorted(offered), done.stderr) == (offers, ""), line
