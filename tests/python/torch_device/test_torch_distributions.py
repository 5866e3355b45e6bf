"""Samplers by their distributions, their gradients, and the gamma function's relatives."""

import math

import pytest
import torch
from torch import distributions
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("torch_device")
DEVICE = "winesap"
DRAWS = 8000


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def columns(*values):
    return torch.tensor(values, dtype=torch.float64)


def repeated(values):
    return values.float().to(DEVICE).expand(DRAWS, -1)


def assert_follows(drawn, share_up_to):
    """Kolmogorov and Smirnov's test of each column, which a right one fails once in 10^4 times."""
    ordered = drawn.cpu().double().T.sort().values.contiguous()
    seen = torch.searchsorted(ordered, ordered, right=True).T / DRAWS
    gaps = (seen - share_up_to(ordered.T)).abs().amax(0)
    assert gaps.max() < 2.23 / math.sqrt(DRAWS), gaps


def test_poisson_on_both_sides_of_the_change_of_method():
    rates = columns(0, 0.02, 3, 9.99, 10, 47.5, 1e6)
    assert_follows(torch.poisson(repeated(rates)), lambda k: torch.special.gammaincc(k + 1, rates))
    with pytest.raises(ValueError, match="rate is negative"):
        torch.poisson(repeated(rates - 1)).cpu()


def test_binomial_on_both_sides_of_the_change_of_method():
    trials, chances = columns(1, 19, 20, 900, 900, 7, 0), columns(0.3, 0.5, 0.5, 0.995, 0.8, 1, 0.5)
    counts = torch.arange(901.0)[:, None].double()
    law = distributions.Binomial(trials, chances, validate_args=False)
    shares = law.log_prob(counts).exp().where(counts <= trials, 0).cumsum(0)
    drawn = torch.binomial(repeated(trials), repeated(chances))
    assert_follows(drawn, lambda k: shares.gather(0, k.long()))


def test_gamma_variates_keep_their_quantile_as_the_shape_moves():
    shapes = columns(0.3, 1, 2.5, 40, 3000)
    alpha = repeated(shapes).requires_grad_()
    drawn = distributions.Gamma(alpha, 1.0).rsample()
    assert_follows(drawn.detach(), lambda x: torch.special.gammainc(shapes, x))
    slopes = torch.autograd.grad(drawn.sum(), alpha)[0].cpu().double()
    x, step = drawn.detach().cpu().double(), 1e-4 * shapes.sqrt()
    change = torch.special.gammainc(shapes + step, x) - torch.special.gammainc(shapes - step, x)
    density = distributions.Gamma(shapes, 1.0).log_prob(x).exp()
    assert_close(slopes, -change / (2 * step) / density, rtol=1e-4, atol=0)


def test_beta_variates_keep_their_quantile_as_the_shape_moves():
    """Beta(a, 1) has the distribution function x^a."""
    shapes = columns(0.25, 1, 6, 50)
    alpha = repeated(shapes).requires_grad_()
    drawn = distributions.Beta(alpha, 1.0).rsample()
    assert_follows(drawn.detach(), lambda x: x**shapes)
    x = drawn.detach().cpu().double()
    slopes = torch.autograd.grad(drawn.sum(), alpha)[0].cpu().double()
    assert_close(slopes, -x * x.log() / shapes, rtol=1e-4, atol=1e-7)


def test_variates_of_a_tiny_shape_have_a_logarithm_in_16_bits():
    tiny = torch.full((50, 3), 1e-4, dtype=torch.float16, device=DEVICE)
    gammas, shares = torch._standard_gamma(tiny).cpu(), torch._sample_dirichlet(tiny).cpu()
    assert gammas.min() == shares.min() == torch.finfo(torch.float16).tiny
    assert shares.max() == 1 - 2**-11


def test_the_gamma_functions_at_their_roots_and_poles():
    x = torch.tensor([0, 1, 1.001, 2, 1.999, 1e-20, 9.99, 1e30, -2.5, -3, math.inf, math.nan])
    ours = x.to(DEVICE)
    assert_close(
        ours.lgamma().cpu(), x.double().lgamma().float(), rtol=2e-5, atol=0, equal_nan=True
    )
    assert_close(ours.digamma().cpu(), x.digamma(), equal_nan=True)
