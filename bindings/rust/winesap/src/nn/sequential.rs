//! Layers in a row.

use crate::nn::{Layer, Module, Registry};
use crate::{Result, Tensor};

/// Applies its layers in order. They are named "0", "1" and so on.
pub struct Sequential {
    registry: Registry,
    layers: Vec<Box<dyn Layer + Send + Sync>>,
}

impl Sequential {
    /// An empty sequence.
    pub fn new() -> Result<Self> {
        Ok(Self {
            registry: Registry::new()?,
            layers: Vec::new(),
        })
    }

    /// Adds a last layer.
    pub fn append(mut self, layer: impl Layer + Send + Sync + 'static) -> Result<Self> {
        let layer = self
            .registry
            .register_module(&self.layers.len().to_string(), layer)?;
        self.layers.push(Box::new(layer));
        Ok(self)
    }

    /// The layers, in order.
    pub fn layers(&self) -> &[Box<dyn Layer + Send + Sync>] {
        &self.layers
    }
}

impl Module for Sequential {
    fn registry(&self) -> &Registry {
        &self.registry
    }
}

impl Layer for Sequential {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.layers
            .iter()
            .try_fold(input.clone(), |value, layer| layer.forward(&value))
    }
}
