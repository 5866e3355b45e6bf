"""Training tracks Keras's JAX back end, and files move to it and back."""

import winesap.keras  # noqa: F401

# isort: split
import numpy as np
import pytest

import keras_peer
from keras_peer import batch_for, compiled, state_of


def joined(arrays):
    return np.concatenate([np.ravel(array).astype(np.float64) for array in arrays])


def changes(model, before, after):
    """The step's gradient, which the optimizer's momentum gives away, and its updates."""
    places = {id(variable): place for place, variable in enumerate(state_of(model))}

    def change(variables, decay=1):
        chosen = [places[id(variable)] for variable in variables]
        return joined(after[i] for i in chosen) - decay * joined(before[i] for i in chosen)

    rule = model.optimizer
    momentum = (
        (rule._momentums, rule.beta_1)
        if hasattr(rule, "beta_1")
        else (rule.momentums, rule.momentum)
    )
    found = {
        "gradient": change(*momentum),
        "update": change(model.trainable_weights),
    }
    if model.non_trainable_weights:
        found["statistics"] = change(model.non_trainable_weights)
    return found


def read_state(path):
    with np.load(path) as stored:
        return [stored[f"arr_{place}"] for place in range(len(stored) - 1)], stored["loss"]


@pytest.mark.slow
@pytest.mark.parametrize("name", keras_peer.MODELS)
def test_training_tracks_jax(name, tmp_path):
    keras_peer.run_on_jax("record", tmp_path, name)
    model, worst = compiled(name), {}
    for step in range(keras_peer.STEPS):
        before, _ = read_state(tmp_path / f"{step}.npz")
        after, their_loss = read_state(tmp_path / f"{step + 1}.npz")
        for variable, value in zip(state_of(model), before, strict=True):
            variable.assign(value)
        errors = {"loss": abs(model.train_on_batch(*batch_for(model, step)) / their_loss - 1)}
        ours = changes(model, before, [variable.numpy() for variable in state_of(model)])
        for what, theirs in changes(model, before, after).items():
            errors[what] = np.linalg.norm(ours[what] - theirs) / np.linalg.norm(theirs)
        worst = {what: np.maximum(error, worst.get(what, 0)) for what, error in errors.items()}
    print(name, {what: f"{error:.1e}" for what, error in worst.items()})
    assert worst.pop("loss") < 1e-4
    assert all(error < 0.01 for error in worst.values())


def test_files_move_to_jax_and_back(tmp_path):
    name = "cnn_with_batch_norm"
    model = compiled(name)
    model.train_on_batch(*batch_for(model, 0))
    keras_peer.save_both(model, tmp_path / "ours")
    keras_peer.run_on_jax("exchange", tmp_path, name)
    assert int(keras_peer.load_both(name, tmp_path / "theirs").optimizer.iterations) == 2
