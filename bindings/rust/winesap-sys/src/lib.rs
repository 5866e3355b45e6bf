//! The declarations of `winesap.h`, which documents them. The crate `winesap` is the safe way in.
//!
//! The library is linked statically. The build script takes the installation that `WINESAP_ROOT`
//! names, else the one that pkg-config knows, and else builds the library with CMake.
#![allow(non_camel_case_types, reason = "the names are those of C")]

mod generated;

pub use generated::*;
