"""Runs PyTorch's `op_db` on the winesap device in float32, with no fallback to the CPU.

    python tests/conformance/torch/op_db.py [--samples N] [--page FILE] [ENTRY...]

Each sample's results, and its gradients where the entry has any, are compared with those of
PyTorch's CPU. It exits with 1 if an entry is wrong or broken, or falls short of its line in
expected.txt. A full run also fails if that file is out of date.
"""

import argparse
import collections
import itertools
import re
import sys
import warnings
import zlib
from pathlib import Path

import gate
import torch
import winesap.torch
from coverage_page import write_page
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map
from winesap.errors import DTypeError

# An element may be off by this much of its own size, plus a tenth as much of its tensor's largest.
TOLERANCE = 1e-4

# Their elements are not determined, so only shapes and dtypes are compared. They count apart.
UNDETERMINED = re.compile(
    r"(new_)?empty.*|rand.*|bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal.*"
    r"|uniform|nn.functional.(.*dropout.*|rrelu|fractional_max_pool.d)"
)
# Samples that draw random numbers are run with none drawn.
DROPOUT_KEYWORD = "dropout_p"


def name_of(entry):
    return f"{entry.name}.{entry.variant_test_name}".rstrip(".")


def copy_to(device, value, storages):
    """With the same strides and offset in a copy of the whole storage."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return device
    if not isinstance(value, torch.Tensor):
        return value
    key = (value.untyped_storage()._cdata, value.dtype)
    if key not in storages:
        storages[key] = (
            value.new_empty(0).set_(value.untyped_storage()).detach().to(device, copy=True)
        )
    copy = storages[key].as_strided(value.shape, value.stride(), value.storage_offset())
    return copy.detach().requires_grad_(value.requires_grad)


def widened(value):
    is_single = isinstance(value, torch.Tensor) and value.dtype is torch.float32
    return value.detach().double().requires_grad_(value.requires_grad) if is_single else value


def evaluate(entry, sample, device, in_float64=False):
    """The results and the gradients, on the CPU."""
    storages = {}
    given = (sample.input, sample.args, sample.kwargs)
    first, args, kwargs = tree_map(lambda x: copy_to(device, x, storages), given)
    if in_float64:
        first, args, kwargs = tree_map(widened, (first, args, kwargs))
    if entry.name == "tensor_split" and isinstance(args[0], torch.Tensor):
        args = sample.args  # PyTorch wants these indices on the CPU.
    if DROPOUT_KEYWORD in kwargs:
        kwargs[DROPOUT_KEYWORD] = 0.0
    if entry.name == "nn.functional.multi_head_attention_forward":
        args = (*args[:9], 0.0, *args[10:])
    results = entry(first, *args, **kwargs)

    def needing_gradients(tree):
        return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]

    outputs = needing_gradients(sample.output_process_fn_grad(results))
    inputs = needing_gradients((first, args, kwargs))
    gradients = []
    if outputs and inputs:
        generator = torch.Generator().manual_seed(0)
        weights = [
            torch.randn(x.shape, generator=generator).to(x.dtype).to(x.device) for x in outputs
        ]
        gradients = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
    found = [*tree_leaves(results), *gradients]
    return [x.detach().cpu() if isinstance(x, torch.Tensor) else x for x in found]


def compare(actual, expected, determined):
    assert len(actual) == len(expected), f"{len(actual)} results for {len(expected)}"
    for place, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs, f"result {place} is {ours}, not {theirs}"
            continue
        if not determined:
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            continue
        sizes = theirs.abs().nan_to_num(0, 0, 0) if theirs.is_floating_point() else None
        largest = 0 if sizes is None or sizes.numel() == 0 else sizes.max().item()
        margin = 0 if sizes is None else TOLERANCE
        torch.testing.assert_close(
            ours,
            theirs,
            rtol=margin,
            atol=margin / 10 * max(largest, 1),
            equal_nan=True,
            msg=lambda text, place=place: f"result {place}: {text}",
        )


def agrees_in_float64(entry, sample, actual):
    """PyTorch's float32 has rounding errors of its own. Where the two differ, float64 decides."""
    try:
        exact = evaluate(entry, sample, "cpu", in_float64=True)
        compare([widened(x) for x in actual], exact, determined=True)
    except (AssertionError, RuntimeError):
        return False
    return True


def is_lost_to_rounding(entry, sample, actual, expected):
    """Whether PyTorch's float32 misses its own float64 too, and by no less than ours does."""

    def error(result, exact):
        return (result - exact).abs().max() if result.numel() else 0

    if agrees_in_float64(entry, sample, expected):
        return False
    try:
        results = zip(actual, expected, evaluate(entry, sample, "cpu", True), strict=True)
        return all(
            torch.allclose(ours, theirs, TOLERANCE, TOLERANCE / 10)
            or error(ours, exact) <= 1.001 * error(theirs, exact)
            for ours, theirs, exact in results
        )
    except (RuntimeError, TypeError, ValueError):
        return False


def check(entry, most_samples=None):
    """The verdict on an entry, and its reason."""
    determined = not UNDETERMINED.fullmatch(entry.name)
    has_gradients = entry.supports_autograd and torch.float32 in entry.supported_backward_dtypes(
        "cpu"
    )
    torch.manual_seed(zlib.crc32(name_of(entry).encode()))
    samples = entry.sample_inputs("cpu", torch.float32, requires_grad=has_gradients)
    lack = doubt = None
    for number, sample in enumerate(itertools.islice(samples, most_samples)):
        given = tree_leaves((sample.input, sample.args, sample.kwargs))
        if any(getattr(x, "layout", torch.strided) != torch.strided for x in given):
            return "lacking", "Winesap lacks sparse tensors"
        expected = evaluate(entry, sample, "cpu")
        # A lack ends no entry, so that a wrong value in a later sample still shows.
        try:
            actual = evaluate(entry, sample, "winesap")
        except (NotImplementedError, DTypeError) as error:
            lack = lack or re.split(r";| for these", str(error))[0].splitlines()[0]
            continue
        except Exception as error:
            return "broken", f"sample {number}: {type(error).__name__}: {error}"
        try:
            compare(actual, expected, determined)
        except AssertionError as error:
            if agrees_in_float64(entry, sample, actual):
                print(f"         {name_of(entry)}: sample {number} agrees with float64 only")
                continue
            if is_lost_to_rounding(entry, sample, actual, expected):
                doubt = f"sample {number}: {error}"
                continue
            return "wrong", f"sample {number}: {error}\n{sample.summary()}"
    if doubt:
        return "unjudged", doubt
    return ("lacking", lack) if lack else ("passes" if determined else "runs", "")


def entries(patterns=()):
    for entry in op_db:
        is_chosen = not patterns or any(re.fullmatch(x, name_of(entry)) for x in patterns)
        if (
            is_chosen
            and torch.float32 in entry.supported_dtypes("cpu")
            and "jiterator" not in entry.name
        ):
            yield entry


def main():
    parser = argparse.ArgumentParser(description="Runs PyTorch's op_db on the winesap device.")
    parser.add_argument("entries", nargs="*", help="regular expressions for names; all by default")
    parser.add_argument("--samples", type=int, help="at most this many of each entry")
    parser.add_argument("--page", type=Path, help="writes the page of the coverage there")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    winesap.torch.set_strict(True)
    verdicts = {}
    for entry in entries(arguments.entries):
        verdict, reason = verdicts[name_of(entry)] = check(entry, arguments.samples)
        print(
            f"{verdict:8} {name_of(entry)}  {' '.join(reason.split())[:500]}".rstrip(), flush=True
        )
    counts = collections.Counter(verdict for verdict, _ in verdicts.values())
    print(f"{len(verdicts)} entries:", ", ".join(f"{n} {word}" for word, n in counts.most_common()))
    if arguments.page:
        write_page(arguments.page, verdicts)
    is_whole = not arguments.entries and arguments.samples is None
    faults = gate.faults({name: x for name, (x, _) in verdicts.items()}, gate.expected(), is_whole)
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
