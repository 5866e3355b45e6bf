//! The traits of modules, and the registering of their parts.

use std::path::Path;
use std::ptr::null_mut;

use winesap_sys as sys;

use crate::error::check;
use crate::handles::{Builtin, Registry};
use crate::marshal::c_text;
use crate::{Result, StateDict, Tensor, Variable};

/// A tree of named parameters, buffers and other modules.
pub trait Module {
    /// Where the module's parts are registered.
    fn registry(&self) -> &Registry;

    /// See [`Registry::parameters`].
    fn parameters(&self) -> Result<Vec<Variable>> {
        self.registry().parameters()
    }

    /// See [`Registry::named_parameters`].
    fn named_parameters(&self) -> Result<Vec<(String, Variable)>> {
        self.registry().named_parameters()
    }

    /// See [`Registry::state_dict`].
    fn state_dict(&self) -> Result<StateDict> {
        self.registry().state_dict()
    }

    /// See [`Registry::load_state_dict`].
    fn load_state_dict(&self, state: &StateDict) -> Result<()> {
        self.registry().load_state_dict(state)
    }

    /// See [`Registry::save`].
    fn save(&self, path: impl AsRef<Path>) -> Result<()>
    where
        Self: Sized,
    {
        self.registry().save(path)
    }

    /// See [`Registry::load`].
    fn load(&self, path: impl AsRef<Path>) -> Result<()>
    where
        Self: Sized,
    {
        self.registry().load(path)
    }

    /// See [`Registry::train`].
    fn train(&self) -> Result<()> {
        self.registry().train()
    }

    /// See [`Registry::eval`].
    fn eval(&self) -> Result<()> {
        self.registry().eval()
    }

    /// See [`Registry::training`].
    fn training(&self) -> bool {
        self.registry().training()
    }
}

/// A module that maps one tensor to another.
pub trait Layer: Module {
    /// What the layer computes.
    fn forward(&self, input: &Tensor) -> Result<Tensor>;
}

impl Layer for Builtin {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let mut output = null_mut();
        unsafe {
            check(sys::winesap_layer_forward(
                self.raw(),
                input.raw(),
                &mut output,
            ))?;
            Ok(Tensor::from_raw(output))
        }
    }
}

impl Registry {
    /// An empty registry, in training mode.
    pub fn new() -> Result<Self> {
        let mut made = null_mut();
        unsafe {
            check(sys::winesap_nn_module(&mut made))?;
            Ok(Self::from_raw(made))
        }
    }

    /// Adds a parameter, and gives it back. A name must be new, not empty, and free of dots.
    pub fn register_parameter(&self, name: &str, parameter: Variable) -> Result<Variable> {
        let name = c_text(name.as_bytes())?;
        let raw = parameter.raw();
        check(unsafe { sys::winesap_module_register_parameter(self.raw(), name.as_ptr(), raw) })?;
        Ok(parameter)
    }

    /// Adds state that is saved and not trained, such as a running mean, and gives it back.
    pub fn register_buffer(&self, name: &str, buffer: Variable) -> Result<Variable> {
        let name = c_text(name.as_bytes())?;
        let raw = buffer.raw();
        check(unsafe { sys::winesap_module_register_buffer(self.raw(), name.as_ptr(), raw) })?;
        Ok(buffer)
    }

    /// Adds a module, and gives it back. Its parameters and buffers then count as this one's.
    pub fn register_module<M: Module>(&self, name: &str, module: M) -> Result<M> {
        let name = c_text(name.as_bytes())?;
        let raw = module.registry().raw();
        check(unsafe { sys::winesap_module_register_module(self.raw(), name.as_ptr(), raw) })?;
        Ok(module)
    }
}
