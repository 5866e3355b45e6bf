"""The data set that `image_dataset_from_directory` gives without TensorFlow."""

import winesap.keras  # noqa: F401

# isort: split
import keras
import numpy as np
import pytest
from keras import layers
from PIL import Image

COUNT = 23


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture
def numbered(tmp_path):
    """Opens a folder of pictures, each of which holds its own number."""
    for number in range(COUNT):
        folder = tmp_path / str(number % 2)
        folder.mkdir(exist_ok=True)
        Image.new("L", (1, 1), number).save(folder / f"{number}.png")
    return lambda batch_size=4, **options: keras.utils.image_dataset_from_directory(
        tmp_path, batch_size=batch_size, image_size=(1, 1), verbose=False, **options
    )


def numbers_in(elements):
    return [int(number) for x, _ in elements for number in np.asarray(x)[..., 0].flat]


PIPELINES = {
    "as it is": lambda open_folder: open_folder(),
    "unshuffled": lambda open_folder: open_folder(shuffle=False),
    "mapped": lambda open_folder: open_folder().map(lambda x, y: (x, 1 - y)),
    "shuffled batches": lambda open_folder: open_folder().shuffle(9),
    "cached": lambda open_folder: open_folder().cache().shuffle(9).prefetch(1),
    "single images": lambda open_folder: open_folder(None),
    "batched later": lambda open_folder: open_folder(None).cache().shuffle(9).batch(4),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_parts_keep_their_images_over_epochs(numbered, name):
    data = PIPELINES[name](numbered)
    train = data.take(3)
    numbers_in(data)
    parts = [train, data.skip(3).take(1), data.skip(4)]
    assert sorted(numbers_in(data.skip(3).skip(1))) == sorted(numbers_in(parts[2]))
    assert [len(part) for part in parts] == [3, 1, len(data) - 4]
    first = [sorted(numbers_in(part)) for part in parts]
    assert sorted(np.concatenate(first)) == list(range(COUNT))
    for _ in range(2):
        for part, expected in zip(parts, first, strict=True):
            part.on_epoch_end()
            assert sorted(numbers_in(part[n] for n in range(len(part)))) == expected
            assert sorted(numbers_in(part)) == expected


def test_a_part_is_dealt_into_new_batches_for_each_epoch(numbered):
    train = numbered().take(4)
    assert len({frozenset(numbers_in([batch])) for _ in range(2) for batch in train}) > 4


def test_a_pass_is_whole_though_another_starts_in_its_middle(numbered):
    data = numbered()
    for source in (data, data.cache()):
        seen = []
        for batch in source:
            seen += numbers_in([batch])
            next(iter(data))
        assert sorted(seen) == list(range(COUNT))


def test_an_order_stays_only_if_it_is_asked_to(numbered):
    data = numbered(shuffle=False)
    fixed, changing = data.shuffle(9, reshuffle_each_iteration=False), data.shuffle(9)
    assert numbers_in(fixed) == numbers_in(fixed) != numbers_in(data)
    assert numbers_in(changing) != numbers_in(changing)


def test_nothing_that_is_done_to_an_element_reaches_the_cache(numbered):
    def spoil(x, y):
        x[0] = 0
        x /= 2
        return x, y

    cached = numbered().cache()
    before = numbers_in(cached)
    assert numbers_in(cached.map(spoil)) == numbers_in(cached.map(spoil))
    for x, y in cached:
        spoil(x, y)
    assert numbers_in(cached) == before


def test_a_folder_of_images_trains_without_tensorflow(tmp_path, device):
    for name, shade in (("dark", 20), ("light", 220)):
        (tmp_path / name).mkdir()
        for number in range(10):
            Image.new("L", (9 + number, 7), shade + number).save(tmp_path / name / f"{number}.png")
    train, held = keras.utils.image_dataset_from_directory(
        tmp_path, image_size=(4, 6), batch_size=6, validation_split=0.25, subset="both", seed=1
    )
    assert train.class_names == ["dark", "light"]
    passes = [np.concatenate([x[:, 0, 0, 0] for x, _ in train]).round() for _ in range(2)]
    assert len(set(passes[0])) == 15
    assert sorted(passes[0]) == sorted(passes[1]) and list(passes[0]) != list(passes[1])
    images, labels = next(iter(held.take(1)))
    assert images.shape == (5, 4, 6, 3)
    assert list(labels.numpy()) == list(images.numpy().mean((1, 2, 3)) > 100)

    model = keras.Sequential([layers.Rescaling(1 / 128, -1), layers.Flatten(), layers.Dense(2)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.1), loss, metrics=["accuracy"])
    flipped = train.map(lambda x, y: (layers.RandomFlip()(x), y)).cache().shuffle(8).prefetch(2)
    assert model.fit(flipped, validation_data=held, epochs=2).history["val_accuracy"][-1] == 1

    (tmp_path / "dark/0.png").write_text("no picture")
    with pytest.raises(ValueError, match=r"0\.png"):
        model.evaluate(keras.utils.image_dataset_from_directory(tmp_path, image_size=(4, 6)))
