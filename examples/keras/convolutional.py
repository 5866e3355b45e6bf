"""A small convolutional network on Fashion-MNIST. Nothing in it is Winesap's.

python -m winesap.keras examples/keras/convolutional.py
"""

from keras import datasets, layers, losses, models

(train_images, train_labels), (test_images, test_labels) = datasets.fashion_mnist.load_data()
train_images, test_images = train_images[..., None] / 255.0, test_images[..., None] / 255.0

model = models.Sequential()
model.add(layers.Input((28, 28, 1)))
model.add(layers.Conv2D(32, (3, 3), activation="relu"))
model.add(layers.MaxPooling2D((2, 2)))
model.add(layers.Conv2D(64, (3, 3), activation="relu"))
model.add(layers.MaxPooling2D((2, 2)))
model.add(layers.Conv2D(64, (3, 3), activation="relu"))
model.add(layers.Flatten())
model.add(layers.Dense(64, activation="relu"))
model.add(layers.Dense(10))

model.compile(
    optimizer="adam",
    loss=losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
model.fit(train_images, train_labels, epochs=5, validation_data=(test_images, test_labels))

_, accuracy = model.evaluate(test_images, test_labels, verbose=2)
print(f"test accuracy {accuracy:.4f}")
