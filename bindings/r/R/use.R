# Loads Winesap into this R session.

# RETICULATE_PYTHON, or a Python that already runs, comes before the environment.
import_winesap <- function(envname) {
  if (!reticulate::py_available() && !nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
    if (!file.exists(environment_python(envname))) {
      fail("there is no Python environment ", environment_folder(envname), "; run install_winesap()")
    }
    reticulate::use_virtualenv(environment_folder(envname), required = TRUE)
  }
  tryCatch(reticulate::import("winesap"), error = function(condition) {
    fail(
      "Winesap cannot be loaded in ", reticulate::py_config()$python, ": ",
      conditionMessage(condition), "\nRun install_winesap(), restart R, and call use_winesap() ",
      "before anything else starts Python"
    )
  })
}

use_winesap <- function(device = NULL, envname = "r-winesap") {
  if (describe_platform()$under_rosetta) warning(rosetta_explanation, call. = FALSE)
  winesap <- import_winesap(envname)
  loaded <- function(name) reticulate::py_eval(sprintf("'%s' in __import__('sys').modules", name))
  if (loaded("keras") && !loaded("winesap.keras")) {
    fail("Keras has already chosen another back end; restart R, and call use_winesap() first")
  }
  if (!is.null(device)) winesap$set_default_device(device)
  reticulate::import("winesap.keras")
  # keras3 reads this when it is loaded, and would otherwise ask for TensorFlow.
  Sys.setenv(KERAS_BACKEND = "winesap")
  chosen <- winesap$device()
  message("Keras runs on Winesap, on ", chosen$id, " (", chosen$name, ")")
  invisible(chosen$id)
}

winesap_devices <- function(envname = "r-winesap") {
  winesap <- import_winesap(envname)
  devices <- winesap$devices()
  column <- function(name) vapply(devices, function(device) device[[name]], "")
  # A size in bytes overflows R's integers.
  bytes <- reticulate::py_eval("lambda device: float(device.memory_bytes)")
  data.frame(
    id = column("id"),
    name = column("name"),
    kind = column("kind"),
    memory_bytes = vapply(devices, bytes, 0),
    default = column("id") == winesap$device()$id
  )
}
