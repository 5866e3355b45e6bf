"""`scaled_dot_product_attention` on the device, which is one op whatever its arguments."""

import math

import pytest
import torch
import winesap.torch  # noqa: F401
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
QUERIES, KEYS = 37, 43


def operands(queries=QUERIES, key_heads=4, value_features=8):
    """With the heads inside the length, as projections give them."""
    torch.manual_seed(0)
    shapes = (queries, 4, 8), (KEYS, key_heads, 8), (KEYS, key_heads, value_features)
    return [torch.randn(2, *shape).transpose(1, 2) for shape in shapes]


def with_gradients(function, tensors, device, cuts=False):
    given = [x.to(device).requires_grad_(x.is_floating_point()) for x in map(torch.clone, tensors)]
    output = function(*given)
    if cuts:
        output.sum().item()
    gradients = torch.autograd.grad(output.sin().sum(), [x for x in given if x.requires_grad])
    return [x.detach().cpu() for x in (output, *gradients)]


def assert_as_on_cpu(function, tensors, cuts=False):
    found = with_gradients(function, tensors, DEVICE, cuts)
    expected = with_gradients(function, tensors, "cpu")
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-5)


def padding():
    return torch.arange(KEYS) < torch.tensor([KEYS, 20]).view(2, 1, 1, 1)


def repeating_keys(query, key, value, mask):
    """As transformers does it."""
    repeated = [x[:, :, None].expand(2, 2, 2, KEYS, 8).reshape(2, 4, KEYS, 8) for x in (key, value)]
    return attend(query, *repeated, mask)


@pytest.mark.parametrize("cuts", [False, True])
def test_a_learned_bias_gets_its_gradient(cuts):
    assert_as_on_cpu(attend, [*operands(), torch.randn(1, 4, QUERIES, KEYS)], cuts)


@pytest.mark.parametrize("queries", [1, QUERIES])
def test_repeated_keys_under_a_causal_and_padded_mask(queries):
    mask = padding() & torch.ones(queries, KEYS, dtype=torch.bool).tril(KEYS - queries)
    assert_as_on_cpu(repeating_keys, [*operands(queries, 2), mask], cuts=True)


def test_grouped_queries_with_narrower_values():
    assert_as_on_cpu(lambda *x: attend(*x, is_causal=True, enable_gqa=True), operands(KEYS, 2, 4))


def test_keys_under_a_huge_mask_count_alike_in_a_later_backward_pass():
    mask = torch.full((1, KEYS), torch.finfo(torch.float32).min)

    def formula(query, key, value):
        return (query @ key.mT / math.sqrt(8) + mask).softmax(-1) @ value

    found = with_gradients(lambda *x: attend(*x, mask.to(DEVICE)), operands(), DEVICE, cuts=True)
    expected = with_gradients(formula, operands(), "cpu")
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-5)


def seeded_dropout(*tensors):
    torch.manual_seed(5)
    return attend(*tensors, dropout_p=0.25)


def dropout_formula():
    """With the identity as the values, attention shows what it keeps."""
    query, key, _ = (x.to(DEVICE) for x in operands())
    identity = torch.eye(KEYS, device=DEVICE).expand(2, 4, KEYS, KEYS)
    kept = seeded_dropout(query, key, identity).cpu() != 0
    assert kept.float().mean().item() == pytest.approx(0.75, abs=0.02)

    def formula(query, key, value, mask):
        scores = (query @ key.mT / math.sqrt(8)).masked_fill(~mask, -math.inf)
        return (scores.softmax(-1) * kept / 0.75) @ value

    return formula


@pytest.mark.parametrize("cuts", [False, True])
def test_the_gradient_drops_what_the_forward_pass_dropped(cuts):
    tensors = [*operands(), padding()]
    expected = with_gradients(dropout_formula(), tensors, "cpu")
    found = with_gradients(seeded_dropout, tensors, DEVICE, cuts)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-5)


def test_a_second_derivative_drops_the_same():
    def penalized(function):
        def slope(query, *rest):
            total = function(query, *rest).square().sum()
            return torch.autograd.grad(total, query, create_graph=True)[0]

        return slope

    tensors = [*operands(), padding()]
    expected = with_gradients(penalized(dropout_formula()), tensors, "cpu")
    found = with_gradients(penalized(seeded_dropout), tensors, DEVICE)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-4)


def test_each_call_drops_other_keys():
    tensors = [x.to(DEVICE) for x in operands()]
    assert not torch.equal(*(attend(*tensors, dropout_p=0.25) for _ in range(2)))


def test_nothing_of_the_size_of_the_scores_is_saved():
    tensors = [x.to(DEVICE).requires_grad_() for x in operands()]
    mask, saved = padding().to(DEVICE), []
    hooks = torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x)
    with hooks, torch.autocast(DEVICE, torch.bfloat16):
        output = attend(*tensors, mask, dropout_p=0.1)
    assert output.dtype is torch.bfloat16
    assert output.transpose(1, 2).is_contiguous()
    assert max(x.numel() for x in saved) == tensors[1].numel()


def test_the_backward_pass_is_one_op():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.append(op.name())
            return op(*args, **kwargs or {})

    seen = []
    tensors = [x.to(DEVICE).requires_grad_() for x in (*operands(), torch.randn(QUERIES, KEYS))]
    output = attend(*tensors, dropout_p=0.1)
    with Recorder():
        torch.autograd.grad(output, tensors, output.detach())
    assert [name for name in seen if "detach" not in name] == ["winesap::attention_backward"]


def test_a_compiled_function_takes_a_bias_and_dropout():
    def function(query, key, value, bias):
        # The rows of ones show each query's sum of what was kept, which is 1 on average.
        return attend(query, key, value, bias), attend(query, key, value * 0 + 1, dropout_p=0.5)

    tensors = [*operands(), torch.randn(QUERIES, KEYS)]
    compiled = torch.compile(function, backend="winesap", fullgraph=True)
    found = with_gradients(lambda *x: compiled(*x)[0], tensors, DEVICE)
    expected = with_gradients(attend, tensors, "cpu")
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=2e-5)
    sums = compiled(*(x.to(DEVICE).requires_grad_() for x in tensors))[1]
    assert sums.mean().item() == pytest.approx(1, abs=0.05)
    assert sums.std().item() > 0.1


def test_a_mask_of_the_wrong_shape_raises_as_on_the_cpu():
    tensors = [x.to(DEVICE) for x in (*operands(), torch.ones(QUERIES, KEYS + 1))]
    with pytest.raises(RuntimeError):
        attend(*tensors)
