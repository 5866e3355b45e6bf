"""Random generators of the device, and those of the CPU that its ops are given."""

import copy
import io
import pickle

import pytest
import torch
import winesap as ws
import winesap.torch
from torch import nn

pytestmark = [
    pytest.mark.usefixtures("torch_device"),
    pytest.mark.filterwarnings("ignore::winesap.torch.FallbackWarning"),
]
DEVICE = "winesap"

DRAWS = {
    "randn": lambda x, g: torch.randn(x.shape, device=x.device, generator=g),
    "rand out": lambda x, g: torch.rand(x.shape, generator=g, out=x),
    "randint": lambda x, g: torch.randint(1000, x.shape, device=x.device, generator=g),
    "randperm": lambda x, g: torch.randperm(len(x), device=x.device, generator=g),
    "randn_like": lambda x, g: torch.randn_like(x, generator=g),
    "normal": lambda x, g: torch.normal(x, 2.0, generator=g),
    "bernoulli_": lambda x, g: x.bernoulli_(0.5, generator=g),
    "multinomial": lambda x, g: torch.multinomial(x, 20, True, generator=g),
    "init": lambda x, g: nn.init.trunc_normal_(x, generator=g),
    "cauchy_": lambda x, g: x.cauchy_(generator=g),
    "poisson": lambda x, g: torch.poisson(x * 9, g),
    "rrelu": lambda x, g: torch.rrelu(-x, training=True, generator=g),
    "float64": lambda x, g: x.double().uniform_(generator=g),
}


def seeded(seed, device=DEVICE):
    return torch.Generator(device).manual_seed(seed)


def draw(generator):
    return torch.rand(4, device=DEVICE, generator=generator).tolist()


@pytest.mark.slow_on_gpu
@pytest.mark.parametrize("name", DRAWS)
def test_every_op_draws_from_its_generator_alone(name):
    def run(generator, device=DEVICE):
        return DRAWS[name](torch.ones(64).to(device), generator).tolist()

    winesap.torch.set_strict(False)
    torch.manual_seed(5)
    states, generator = (torch.get_rng_state(), torch.winesap.get_rng_state()), seeded(5)
    first, second = run(generator), run(generator)
    assert first == run(seeded(5)) != second
    assert first != run(seeded(6))
    # An initializer goes on to compute with its draws.
    assert run(seeded(5, "cpu")) == pytest.approx(run(seeded(5, "cpu"), "cpu"), abs=1e-5)
    assert all(map(torch.equal, states, (torch.get_rng_state(), torch.winesap.get_rng_state())))
    assert [run(None), run(None)] == [first, second]
    assert torch.equal(states[0], torch.get_rng_state())


def through_file(generator):
    file = io.BytesIO()
    torch.save(generator, file)
    file.seek(0)
    return torch.load(file, weights_only=False)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        through_file,
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: x.clone_state(),
        lambda x: torch.Generator(device=x.device).set_state(x.get_state()),
    ],
)
def test_a_copy_of_a_generator_goes_on_alike_on_both_devices(duplicate):
    generator = seeded(-3)
    for _ in range(2):
        draw(generator)
        twin = duplicate(generator)
        assert isinstance(twin, torch.Generator)
        assert (twin.device, twin.initial_seed()) == (torch.device("winesap:0"), 2**64 - 3)
        assert draw(twin) == draw(generator)
        assert torch.equal(torch.rand(3, generator=twin), torch.rand(3, generator=generator))


def test_states_pass_between_generators_and_the_device():
    generator = seeded(7)
    draw(generator)
    assert generator.get_state().tolist() == [7, *[0] * 7, 1, *[0] * 7]
    torch.winesap.set_rng_state_all([generator.get_state()])
    with torch.random.fork_rng(device_type=DEVICE):
        expected = draw(None)
    assert torch.equal(torch.winesap.get_rng_state_all()[0], generator.get_state())
    assert draw(torch.winesap.default_generators[0]) == expected == draw(generator)
    assert draw(seeded(7).set_offset(generator.get_offset())) == draw(None)
    assert generator.seed() == generator.initial_seed() != 7
    with pytest.raises(ValueError, match="not a state"):
        generator.set_state(torch.get_rng_state())


def test_generators_of_the_cpu_are_as_they_were():
    assert (
        torch.Generator is torch._C.Generator is type(torch.Generator()) is type(seeded(0, "cpu"))
    )


def test_a_new_generator_at_each_step_cuts_nothing_and_compiles_nothing():
    weight = nn.Parameter(torch.zeros(4, device=DEVICE))
    optimizer, programs = torch.optim.SGD([weight], 1.0), []
    for step in range(5):
        optimizer.zero_grad()
        with ws.profile() as ran:
            (weight * torch.rand(4, device=DEVICE, generator=seeded(step))).sum().backward()
        assert not ran.kernels
        optimizer.step()
        programs.append(ws.compile_stats()["programs"])
    assert programs[-1] == programs[1]
    expected = -sum(torch.tensor(draw(seeded(step))) for step in range(5))
    torch.testing.assert_close(weight.cpu(), expected)


@pytest.mark.parametrize("place", [DEVICE, "cpu"])
def test_a_compiled_function_draws_from_its_generator(place):
    def noisy(x, generator):
        noise = torch.randn(x.shape, device=x.device, generator=generator)
        own = torch.Generator(generator.device).manual_seed(3)
        return x * 2 + noise + torch.empty_like(x).uniform_(generator=own)

    def twice(function):
        x, generator = torch.ones(4, device=DEVICE), seeded(1, place)
        return [function(x, generator).cpu() for _ in range(2)]

    torch.testing.assert_close(twice(torch.compile(noisy, backend="winesap")), twice(noisy))


@pytest.mark.parametrize("devices", [None, [0]])
def test_fork_rng_means_the_device_by_default(devices):
    with torch.random.fork_rng(devices):
        within = torch.rand(3, device="winesap").tolist()
    assert torch.rand(3, device="winesap").tolist() == within
