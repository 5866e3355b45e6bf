make_clone <- function() {
  folder <- tempfile("a clone")
  dir.create(file.path(folder, "bindings/python/winesap"), recursive = TRUE)
  file.create(file.path(folder, "pyproject.toml"))
  normalizePath(folder)
}

test_that("each kind of machine gets its own build", {
  apple <- describe_platform("Darwin", "aarch64", apple_chip = TRUE)
  expect_equal(apple$python_build, "cpython-3.12-macos-aarch64-none")
  expect_equal(apple$build_settings, c(ARCHFLAGS = "-arch arm64"))
  expect_false(apple$under_rosetta)

  intel <- describe_platform("Darwin", "x86_64", apple_chip = FALSE)
  expect_equal(intel$python_build, "cpython-3.12-macos-x86_64-none")
  expect_equal(intel$build_settings, c(ARCHFLAGS = "-arch x86_64"))
  expect_false(intel$under_rosetta)

  expect_equal(describe_platform("Linux", "aarch64")$python_build, "cpython-3.12-linux-aarch64-gnu")
  expect_error(describe_platform("Windows", "x86_64"), "macOS and Linux")
})

test_that("an R under Rosetta is explained before anything is installed", {
  rosetta <- describe_platform("Darwin", "x86_64", apple_chip = TRUE)
  folder <- tempfile()
  expect_error(install_for(rosetta, make_clone(), folder, NULL, FALSE), "Rosetta.*arm64 build of R")
  expect_false(file.exists(folder))
})

test_that("the source is the clone, or else the commit that the package came from", {
  clone <- make_clone()
  expect_equal(find_source(file.path(clone, "bindings"), list()), clone)
  github <- list(RemoteType = "github", RemoteUsername = "a", RemoteRepo = "b", RemoteSha = "c0")
  expect_equal(find_source("/", github), "git+https://github.com/a/b@c0")
  expect_error(find_source("/", list()), "give `source`")
})

test_that("pip is asked for the extra, and for a NumPy that reticulate can read", {
  new <- package_version("1.41")
  clone <- make_clone()
  expect_equal(requirements(clone, new), paste0(clone, "[keras]"))
  expect_equal(requirements("https://a.test/b", new), "winesap[keras] @ git+https://a.test/b")
  expect_equal(requirements(clone, package_version("1.28"))[[2]], "numpy<2")
  expect_error(requirements(tempdir(), new), "not a clone")
})

test_that("a folder that is no environment is left as it is", {
  folder <- make_clone()
  expect_error(make_environment(folder, describe_platform()), "remove it, or give another")
  expect_setequal(dir(folder), c("bindings", "pyproject.toml"))
})
