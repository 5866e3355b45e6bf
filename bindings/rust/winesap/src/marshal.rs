//! Text, lists and optional values on their way to and from C.

use std::ffi::{CStr, CString, c_char};
use std::mem::replace;
use std::path::Path;
use std::ptr::{from_ref, null, null_mut};

use winesap_sys as sys;

use crate::error::{Error, ErrorKind, Result};
use crate::handles::{Tensor, Variable};
use crate::operand::Size2d;
use crate::tensor::StateDict;

pub(crate) fn pointer_to<T>(value: &Option<T>) -> *const T {
    value.as_ref().map_or(null(), from_ref)
}

pub(crate) fn raw_size(size: impl Into<Size2d>) -> sys::winesap_size2d {
    let Size2d { height, width } = size.into();
    sys::winesap_size2d { height, width }
}

pub(crate) fn c_text(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes).map_err(|_| {
        let text = String::from_utf8_lossy(bytes);
        Error::new(
            ErrorKind::Usage,
            format!("{text:?} holds a NUL, which no name or path can"),
        )
    })
}

pub(crate) fn c_path(path: &Path) -> Result<CString> {
    c_text(path.as_os_str().as_encoded_bytes())
}

/// The tensors are borrowed from the `StateDict`, which must outlive this.
pub(crate) struct RawState {
    pub(crate) names: Vec<*const c_char>,
    pub(crate) tensors: Vec<*mut sys::winesap_tensor>,
    _texts: Vec<CString>,
}

impl RawState {
    pub(crate) fn new(state: &StateDict) -> Result<Self> {
        let texts: Vec<_> = state
            .keys()
            .map(|name| c_text(name.as_bytes()))
            .collect::<Result<_>>()?;
        Ok(Self {
            names: texts.iter().map(|text| text.as_ptr()).collect(),
            tensors: state.values().map(Tensor::raw).collect(),
            _texts: texts,
        })
    }
}

/// C's empty list may be null, which a slice may not.
pub(crate) unsafe fn view<'a, T>(items: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(items, count) }
    }
}

pub(crate) unsafe fn read_text(text: *const c_char) -> String {
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

pub(crate) unsafe fn take_text(text: *const c_char) -> String {
    unsafe {
        let copy = read_text(text);
        sys::winesap_text_free(text);
        copy
    }
}

pub(crate) unsafe fn take_texts(mut list: sys::winesap_texts) -> Vec<String> {
    unsafe {
        let texts = view(list.items, list.count)
            .iter()
            .map(|text| read_text(*text))
            .collect();
        sys::winesap_texts_free(&mut list);
        texts
    }
}

unsafe fn take_items<Raw, T>(
    items: *mut *mut Raw,
    count: usize,
    own: unsafe fn(*mut Raw) -> T,
) -> Vec<T> {
    (0..count)
        .map(|at| unsafe { own(replace(&mut *items.add(at), null_mut())) })
        .collect()
}

pub(crate) unsafe fn take_tensors(mut list: sys::winesap_tensors) -> Vec<Tensor> {
    unsafe {
        let tensors = take_items(list.items, list.count, Tensor::from_raw);
        sys::winesap_tensors_free(&mut list);
        tensors
    }
}

pub(crate) unsafe fn take_variables(mut list: sys::winesap_variables) -> Vec<Variable> {
    unsafe {
        let variables = take_items(list.items, list.count, Variable::from_raw);
        sys::winesap_variables_free(&mut list);
        variables
    }
}
