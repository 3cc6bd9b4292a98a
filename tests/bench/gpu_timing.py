"""Times and peak memory of calls on a GPU, and the peers to compare with."""

import importlib
import statistics
import sys

import torch


def milliseconds(calls, repeats=30, warm_up=5):
    """Return each call's median time between CUDA events, from an idle GPU, so that Python's overhead counts.

    `calls` maps names to functions. They take turns, so that a drift of the machine's speed reaches all alike.
    """
    times = {name: [] for name in calls}
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(warm_up + repeats):
        for name, call in calls.items():
            call()  # It then finds the caches as a training loop would leave them.
            torch.cuda.synchronize()
            start.record()
            call()
            end.record()
            end.synchronize()
            times[name].append(start.elapsed_time(end))
    return {name: statistics.median(values[warm_up:]) for name, values in times.items()}


def peak_megabytes(call):
    """Return the most that the call adds to what torch has allocated. Memory from other allocators is not seen."""
    torch.cuda.synchronize()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    call()
    torch.cuda.synchronize()
    return (torch.cuda.max_memory_allocated() - before) / 1e6


def peer(name):
    """Return the installed module `name`, or None if it is missing, broken or an alias of one of our extensions."""
    try:
        module = importlib.import_module(name)
    except Exception as error:
        print(f"skipped {name}: {type(error).__name__}: {error}", file=sys.stderr)
        return None
    if any(str(getattr(value, "__module__", "")).startswith("cuext_") for value in vars(module).values()):
        print(f"skipped {name}: it is an alias of ours", file=sys.stderr)
        return None
    return module


def describe_machine():
    if not torch.cuda.is_available():
        sys.exit("error: torch sees no CUDA device")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
