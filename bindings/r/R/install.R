# Makes the Python environment.

run <- function(what, command, arguments, settings = character()) {
  assignments <- sprintf("%s=%s", names(settings), shQuote(settings))
  if (system2(command, shQuote(arguments), env = assignments) != 0) {
    fail("install_winesap: could not ", what, "; the cause is printed above")
  }
}

is_clone <- function(folder) {
  all(file.exists(file.path(folder, c("pyproject.toml", "bindings/python/winesap"))))
}

# The clone that R runs in, or else the commit that remotes or pak took this package from.
find_source <- function(folder = getwd(), description = utils::packageDescription("winesap")) {
  while (!is_clone(folder) && dirname(folder) != folder) folder <- dirname(folder)
  if (is_clone(folder)) {
    return(folder)
  }
  url <- switch(c(description$RemoteType, "")[[1]],
    github = sprintf("https://github.com/%s/%s", description$RemoteUsername, description$RemoteRepo),
    git = , git2r = , xgit = description$RemoteUrl,
    fail("install_winesap: give `source`: the folder of a clone of Winesap, its git URL, or a wheel")
  )
  paste(c(paste0("git+", url), description$RemoteSha), collapse = "@")
}

requirements <- function(source, reticulate_version = utils::packageVersion("reticulate")) {
  if (!is.character(source) || length(source) != 1) fail("install_winesap: `source` is one string")
  winesap <- if (grepl("^[a-z+]+://", source)) {
    needs_prefix <- !startsWith(source, "git+") && !endsWith(source, ".whl")
    paste0("winesap[keras] @ ", if (needs_prefix) "git+", source)
  } else if (is_clone(source) || (endsWith(source, ".whl") && file.exists(source))) {
    paste0(normalizePath(source), "[keras]")
  } else {
    fail("install_winesap: ", source, " is not a clone of Winesap, a git URL or a wheel")
  }
  # Older releases of reticulate cannot convert the arrays of NumPy 2.
  c(winesap, if (reticulate_version < "1.38.0") "numpy<2")
}

environment_folder <- function(envname) {
  path.expand(if (grepl("/", envname)) envname else file.path(reticulate::virtualenv_root(), envname))
}

environment_python <- function(envname) file.path(environment_folder(envname), "bin", "python")

# A Mac's own Python is too old for Keras, but can install uv, which fetches a newer one.
fetch_python <- function(folder, platform) {
  if (!nzchar(Sys.which("python3"))) fail("install_winesap: there is no python3; install it first")
  tools <- tempfile("uv")
  on.exit(unlink(tools, recursive = TRUE))
  run("make an environment for uv", "python3", c("-m", "venv", tools))
  run("install uv", file.path(tools, "bin", "pip"), c("install", "--quiet", "uv"))
  arguments <- c("venv", "--seed", "--managed-python", "--python", platform$python_build, folder)
  run("fetch Python", file.path(tools, "bin", "uv"), arguments)
}

make_environment <- function(envname, platform) {
  folder <- environment_folder(envname)
  if (length(dir(folder)) > 0) {
    if (is_usable_python(environment_python(envname), platform)) {
      return(invisible())
    }
    fail(
      "install_winesap: ", folder, " is not an environment of Python 3.11 or later for ",
      platform$architecture, "; remove it, or give another `envname`"
    )
  }
  candidates <- Sys.which(c("python3", paste0("python3.", 13:11)))
  if (!platform$is_mac) candidates <- c(candidates, "/usr/bin/python3")
  python <- Find(function(one) nzchar(one) && is_usable_python(one, platform), candidates)
  if (is.null(python)) {
    fetch_python(folder, platform)
  } else {
    run("make the environment", python, c("-m", "venv", folder))
  }
}

install_for <- function(platform, source, envname, extra_packages, allow_rosetta) {
  if (platform$under_rosetta && !allow_rosetta) {
    fail(rosetta_explanation, " To go on with this R, pass allow_rosetta = TRUE.")
  }
  wanted <- requirements(if (is.null(source)) find_source() else source)
  if (platform$is_mac && length(output_of("xcode-select", "--print-path")) == 0) {
    fail("install_winesap: the Command Line Tools are missing; run `xcode-select --install`")
  }
  message("Installing Winesap for ", platform$name, " into ", environment_folder(envname))
  make_environment(envname, platform)
  python <- environment_python(envname)
  arguments <- c("-m", "pip", "install", "--prefer-binary", wanted, extra_packages)
  run("install Winesap", python, arguments, platform$build_settings)
  run("load Winesap", python, c("-c", "import winesap.keras, keras"))
  invisible(python)
}

install_winesap <- function(source = NULL, envname = "r-winesap", extra_packages = character(),
                            allow_rosetta = FALSE) {
  install_for(describe_platform(), source, envname, extra_packages, allow_rosetta)
}
