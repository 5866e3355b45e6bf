envname <- Sys.getenv("WINESAP_TEST_ENVIRONMENT", "r-winesap")

skip_without_environment <- function() {
  if (Sys.getenv("CI") != "true") skip_if_not(file.exists(environment_python(envname)))
}

test_that("a missing environment names the fix", {
  skip_if(reticulate::py_available() || nzchar(Sys.getenv("RETICULATE_PYTHON")))
  expect_error(use_winesap(envname = tempfile()), "run install_winesap")
})

test_that("the devices are a data frame with the CPU and one default", {
  skip_without_environment()
  devices <- winesap_devices(envname)
  expect_named(devices, c("id", "name", "kind", "memory_bytes", "default"))
  expect_gt(devices$memory_bytes[devices$id == "cpu"], 2^28)
  expect_equal(sum(devices$default), 1)
})

test_that("Keras trains on Winesap with R's arrays", {
  skip_without_environment()
  expect_error(use_winesap("abacus", envname), "not a device name")
  expect_message(use_winesap("cpu", envname), "Keras runs on Winesap, on cpu")
  keras <- reticulate::import("keras")
  expect_equal(keras$config$backend(), "winesap")

  set.seed(1)
  keras$utils$set_random_seed(1L)
  x <- matrix(rnorm(4096), ncol = 2)
  model <- keras$Sequential(list(keras$layers$Dense(1L)))
  model$compile(optimizer = keras$optimizers$SGD(0.1), loss = "mse")
  model$fit(x, x %*% c(2, -3) + 1, epochs = 2L, verbose = 0L)
  expect_equal(c(model$predict(matrix(c(1, 2), 1), verbose = 0L)), -3, tolerance = 1e-4)
})

test_that("what keras3 does when Keras is loaded works", {
  skip_without_environment()
  suppressMessages(use_winesap(envname = envname))
  keras <- reticulate::import("keras")
  with(keras$device("cpu:0"), tensor <- keras$ops$convert_to_tensor(array(7L)))
  expect_equal(c(keras$ops$convert_to_numpy(tensor)), 7L)
})
