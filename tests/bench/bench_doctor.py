"""Time `cuext doctor` beside `python -m torch.utils.collect_env`, in turns, with this interpreter's torch."""

import argparse
import statistics
import sys
import tempfile

from cli_timing import BINARY, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    collect_env = [sys.executable, "-m", "torch.utils.collect_env"]
    doctor = [BINARY, "doctor", "--python", sys.executable]
    seconds(collect_env)  # so that all find torch's files in memory
    times = {"collect_env": [], "first doctor": [], "repeated doctor": []}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            times["collect_env"].append(seconds(collect_env))
            times["first doctor"].append(seconds(doctor, CUEXT_CACHE_DIR=cache))
            times["repeated doctor"].append(seconds(doctor, CUEXT_CACHE_DIR=cache))
    for name, values in times.items():
        print(f"{name:16} median {statistics.median(values):.3f} s, from {min(values):.3f} to {max(values):.3f}")
    peer, first, repeated = map(statistics.median, times.values())
    print(f"a first doctor takes {first / peer:.2f} times as long as collect_env (target: at most 2)")
    print(f"a repeated one is {peer / repeated:.0f} times faster (target: at least 20)")


if __name__ == "__main__":
    main()
