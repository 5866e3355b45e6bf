# A small convolutional network on Fashion-MNIST. Run winesap::install_winesap() once, and then:
#
#     Rscript examples/r/convolutional.R

winesap::use_winesap()
keras <- reticulate::import("keras")
layers <- keras$layers

clothes <- keras$datasets$fashion_mnist$load_data()
as_pixels <- function(images) array(images / 255, c(dim(images), 1))
train_images <- as_pixels(clothes[[1]][[1]])
train_labels <- clothes[[1]][[2]]
test_images <- as_pixels(clothes[[2]][[1]])
test_labels <- clothes[[2]][[2]]

model <- keras$Sequential(list(
  layers$Input(c(28L, 28L, 1L)),
  layers$Conv2D(32L, 3L, activation = "relu"),
  layers$MaxPooling2D(2L),
  layers$Conv2D(64L, 3L, activation = "relu"),
  layers$MaxPooling2D(2L),
  layers$Conv2D(64L, 3L, activation = "relu"),
  layers$Flatten(),
  layers$Dense(64L, activation = "relu"),
  layers$Dense(10L)
))
model$compile(
  optimizer = "adam",
  loss = keras$losses$SparseCategoricalCrossentropy(from_logits = TRUE),
  metrics = list("accuracy")
)
history <- model$fit(
  train_images, train_labels,
  epochs = 5L, validation_data = reticulate::tuple(test_images, test_labels)
)

scores <- model$evaluate(test_images, test_labels, verbose = 2L)
cat(sprintf("test accuracy %.4f\n", scores[[2]]))
