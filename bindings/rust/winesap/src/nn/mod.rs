//! Layers, with PyTorch's arguments and weight layouts, and modules of your own.
//!
//! ```
//! use winesap::nn::{self, Builtin, Layer, Module, Registry};
//! use winesap::{Result, Tensor};
//!
//! struct Residual {
//!     registry: Registry,
//!     inner: Builtin,
//! }
//!
//! impl Module for Residual {
//!     fn registry(&self) -> &Registry {
//!         &self.registry
//!     }
//! }
//!
//! impl Layer for Residual {
//!     fn forward(&self, input: &Tensor) -> Result<Tensor> {
//!         input + self.inner.forward(input)?.relu()?
//!     }
//! }
//!
//! let registry = Registry::new()?;
//! let inner = registry.register_module("inner", nn::linear(8, 8)?)?;
//! let model = nn::Sequential::new()?.append(Residual { registry, inner })?;
//! assert!(model.state_dict()?.contains_key("0.inner.weight"));
//! # Ok::<(), winesap::Error>(())
//! ```

mod module;
mod sequential;

pub use crate::generated::in_nn::*;
pub use crate::handles::{
    Builtin, MultiheadAttention, Recurrent, Registry, TransformerDecoderLayer,
    TransformerEncoderLayer,
};
pub use module::{Layer, Module};
pub use sequential::Sequential;

/// Layers, activations and losses as plain functions. Convolution, pooling and softmax are in the
/// crate's root.
pub mod functional {
    pub use crate::generated::in_functional::*;
}

/// Initializers, which assign to a variable.
pub mod init {
    pub use crate::generated::in_init::*;
}
