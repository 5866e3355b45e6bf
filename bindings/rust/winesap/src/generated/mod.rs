// Written by scripts/write_bindings.py from bindings/api. Do not edit.

#![allow(clippy::derivable_impls, reason = "all defaults are written alike")]

mod activations;
mod data;
mod devices;
mod distances;
mod elementwise;
pub(crate) mod enums;
mod functional;
mod init;
mod layers;
mod linalg;
mod losses;
mod modules;
mod npy;
mod optimizers;
mod random;
mod reductions;
mod safetensors;
mod schedules;
mod sequence_layers;
mod sequences;
mod spatial;
mod spatial_layers;
mod tensors;
mod training;
mod transforms;
mod views;
mod vision;

pub(crate) mod in_ops {
    pub use super::devices::*;
    pub use super::elementwise::*;
    pub use super::linalg::*;
    pub use super::reductions::*;
    pub use super::spatial::*;
    pub use super::tensors::*;
    pub use super::transforms::*;
    pub use super::views::*;
    pub use super::vision::*;
}

pub(crate) mod in_random {
    pub use super::random::*;
}

pub(crate) mod in_nn {
    pub use super::layers::*;
    pub use super::modules::*;
    pub use super::sequence_layers::*;
    pub use super::spatial_layers::*;
}

pub(crate) mod in_functional {
    pub use super::activations::*;
    pub use super::distances::*;
    pub use super::functional::*;
    pub use super::losses::*;
    pub use super::sequences::*;
}

pub(crate) mod in_init {
    pub use super::init::*;
}

pub(crate) mod in_optim {
    pub use super::optimizers::*;
}

pub(crate) mod in_lr_scheduler {
    pub use super::schedules::*;
}

pub(crate) mod in_train {
    pub use super::training::*;
}

pub(crate) mod in_data {
    pub use super::data::*;
}

pub(crate) mod in_safetensors {
    pub use super::safetensors::*;
}

pub(crate) mod in_npy {
    pub use super::npy::*;
}
