//! Finds the library or builds it. It is linked statically, so a program needs no library path.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

type Result<T> = std::result::Result<T, String>;

/// Where the parts of a build or of an installation lie.
struct Library {
    pkg_config_file: PathBuf,
    c_archive: PathBuf,
    cpp_archive: PathBuf,
}

impl Library {
    fn installed_in(folder: &Path) -> Self {
        Self {
            pkg_config_file: folder.join("pkgconfig/winesap.pc"),
            c_archive: folder.join("libwinesap_c.a"),
            cpp_archive: folder.join("libwinesap.a"),
        }
    }

    fn files(&self) -> [&PathBuf; 3] {
        [&self.pkg_config_file, &self.c_archive, &self.cpp_archive]
    }

    fn field(&self, prefix: &str) -> Option<String> {
        let text = fs::read_to_string(&self.pkg_config_file).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(prefix))?;
        Some(value.trim().to_owned())
    }

    /// Whether it is whole, and of this crate's own release.
    fn fits(&self) -> bool {
        self.files().iter().all(|file| file.exists())
            && self.field("Version:").as_deref() == Some(env!("CARGO_PKG_VERSION"))
    }

    fn link(&self) {
        for (archive, name) in [
            (&self.c_archive, "winesap_c"),
            (&self.cpp_archive, "winesap"),
        ] {
            let folder = archive.parent().expect("an archive lies in a folder");
            println!("cargo::rustc-link-search=native={}", folder.display());
            println!("cargo::rustc-link-lib=static={name}");
        }
        for name in self
            .field("system_libraries=")
            .unwrap_or_default()
            .split_whitespace()
        {
            println!("cargo::rustc-link-lib={name}");
        }
    }
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn from_cargo(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn is_cross_build() -> bool {
    from_cargo("HOST") != from_cargo("TARGET")
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn find_below(root: &str) -> Result<Library> {
    ["lib", "lib64"]
        .into_iter()
        .map(|folder| Library::installed_in(&Path::new(root).join(folder)))
        .find(Library::fits)
        .ok_or(format!(
            "WINESAP_ROOT is {root}, which holds no installation of Winesap {}; name the PREFIX of \
             `make install`, or unset it to have the library built",
            env!("CARGO_PKG_VERSION")
        ))
}

fn find_with_pkg_config() -> Option<Library> {
    setting("PKG_CONFIG_PATH");
    if is_cross_build() {
        return None;
    }
    let output = Command::new("pkg-config")
        .args(["--variable=libdir", "winesap"])
        .output()
        .ok()?;
    let folder = String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())?;
    Some(Library::installed_in(Path::new(folder.trim()))).filter(Library::fits)
}

fn run_cmake(command: &mut Command) -> Result<()> {
    let needs = "building Winesap takes CMake 3.25 and a C++20 compiler (g++ 12, or the Command Line \
                 Tools on a Mac); or set WINESAP_ROOT to an installation";
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(format!("CMake failed, as its output says; {needs}")),
        Err(error) => Err(format!("cannot run cmake: {error}; {needs}")),
    }
}

fn target_option() -> Result<Option<String>> {
    if from_cargo("CARGO_CFG_TARGET_OS") == "macos" && from_cargo("HOST").contains("apple") {
        let chip = from_cargo("CARGO_CFG_TARGET_ARCH").replace("aarch64", "arm64");
        return Ok(Some(format!("-DCMAKE_OSX_ARCHITECTURES={chip}")));
    }
    // CMake reads this variable by itself.
    if is_cross_build() && setting("CMAKE_TOOLCHAIN_FILE").is_none() {
        return Err("for a cross build, set CMAKE_TOOLCHAIN_FILE or WINESAP_ROOT".to_owned());
    }
    Ok(None)
}

fn build() -> Result<Library> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    if !repository.join("include/winesap").is_dir() {
        return Err(
            "this copy of the crate lacks Winesap's sources; depend on the git URL, or set \
                    WINESAP_ROOT to an installation"
                .to_owned(),
        );
    }
    for part in ["CMakeLists.txt", "cmake", "include", "src", "bindings/c"] {
        watch(&repository.join(part));
    }
    let folder = Path::new(&from_cargo("OUT_DIR")).join("build");
    // Optimized in every profile: without that, the kernels are far too slow to train with.
    run_cmake(
        Command::new("cmake")
            .arg("-S")
            .arg(&repository)
            .arg("-B")
            .arg(&folder)
            .args(["-DCMAKE_BUILD_TYPE=Release", "-DWINESAP_BUILD_TESTS=OFF"])
            .args(["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"])
            .args(target_option()?),
    )?;
    run_cmake(Command::new("cmake").arg("--build").arg(&folder).args([
        "--target",
        "winesap",
        "winesap_c",
        "--parallel",
        &from_cargo("NUM_JOBS"),
    ]))?;
    Ok(Library {
        pkg_config_file: folder.join("bindings/c/winesap.pc"),
        c_archive: folder.join("bindings/c/libwinesap_c.a"),
        cpp_archive: folder.join("src/libwinesap.a"),
    })
}

fn find_or_build() -> Result<Library> {
    let found = match setting("WINESAP_ROOT") {
        Some(root) => Some(find_below(&root)?),
        None => find_with_pkg_config(),
    };
    let Some(library) = found else { return build() };
    library.files().into_iter().for_each(|file| watch(file));
    Ok(library)
}

fn main() -> ExitCode {
    // Documentation and lints need no library.
    if setting("DOCS_RS").is_some() {
        return ExitCode::SUCCESS;
    }
    match find_or_build() {
        Ok(library) => {
            library.link();
            ExitCode::SUCCESS
        }
        Err(message) => {
            eprintln!("winesap-sys: {message}");
            ExitCode::FAILURE
        }
    }
}
