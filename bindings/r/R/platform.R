# What machine this is, and which build of Python and Winesap fits it.

fail <- function(...) stop(..., call. = FALSE)

# What a command prints, or nothing if it cannot be run.
output_of <- function(command, arguments) {
  lines <- tryCatch(
    suppressWarnings(system2(command, shQuote(arguments), stdout = TRUE, stderr = FALSE)),
    error = function(condition) character()
  )
  if (is.null(attr(lines, "status"))) lines else character()
}

# Under Rosetta, uname names an Intel chip too, so only the kernel's own flag tells.
has_apple_chip <- function() {
  identical(output_of("/usr/sbin/sysctl", c("-n", "hw.optional.arm64")), "1")
}

standard_architecture <- function(name) if (name == "arm64") "aarch64" else name

# Python runs inside R's process, so all that is installed must have R's architecture.
describe_platform <- function(system = Sys.info()[["sysname"]], architecture = R.version$arch,
                              apple_chip = system == "Darwin" && has_apple_chip()) {
  architecture <- standard_architecture(architecture)
  if (!system %in% c("Darwin", "Linux") || !architecture %in% c("aarch64", "x86_64")) {
    fail("Winesap runs on macOS and Linux, on ARM and x86-64. This is ", system, " on ", architecture)
  }
  is_mac <- system == "Darwin"
  chip <- if (architecture == "aarch64") "arm64" else "x86_64"
  list(
    name = if (!is_mac) "Linux" else if (chip == "arm64") "Apple Silicon" else "an Intel Mac",
    is_mac = is_mac,
    architecture = architecture,
    under_rosetta = apple_chip && architecture == "x86_64",
    python_build = sprintf(
      if (is_mac) "cpython-3.12-macos-%s-none" else "cpython-3.12-linux-%s-gnu", architecture
    ),
    build_settings = if (is_mac) c(ARCHFLAGS = paste("-arch", chip)) else character()
  )
}

rosetta_explanation <- paste(
  "This R is a build for Intel Macs, which Rosetta translates for this Mac's Apple chip.",
  "Python and Winesap run inside R, so they must be Intel builds too, and the CPU's work is slower.",
  "Install the arm64 build of R, and run install_winesap() there."
)

# Keras needs Python 3.11, and reticulate needs Python as a shared library. R's library path can
# make a Python of pyenv's load the system's library, and then modules such as ssl fail.
is_usable_python <- function(python, platform) {
  answer <- output_of(python, c("-c", paste(
    "import ensurepip, platform, ssl, sys, sysconfig; setting = sysconfig.get_config_var;",
    "assert sys.version_info >= (3, 11);",
    "assert setting('Py_ENABLE_SHARED') or setting('PYTHONFRAMEWORK') or",
    "'.so' in setting('INSTSONAME') or __import__('glob').glob(setting('LIBDIR') + '/libpython3*.so');",
    "print(platform.machine())"
  )))
  length(answer) == 1 && standard_architecture(answer) == platform$architecture
}
