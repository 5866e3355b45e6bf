//! All that the generated functions use.

pub(crate) use std::cell::RefCell;
pub(crate) use std::iter::zip;
pub(crate) use std::mem::zeroed;
pub(crate) use std::path::Path;
pub(crate) use std::ptr::null_mut;

pub(crate) use winesap_sys as sys;

pub(crate) use crate::callback::Callback;
pub(crate) use crate::device::Device;
pub(crate) use crate::error::{Result, check};
pub(crate) use crate::generated::enums::*;
pub(crate) use crate::handles::*;
pub(crate) use crate::marshal::*;
pub(crate) use crate::operand::{Operand, Scalar, Size2d};
pub(crate) use crate::tensor::StateDict;
