// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Writes one tensor as NumPy's .npy.
pub fn save(path: impl AsRef<Path>, tensor: &Tensor) -> Result<()> {
    let path = c_path(path.as_ref())?;
    unsafe { check(sys::winesap_npy_save(path.as_ptr(), tensor.raw())) }
}

/// Reads an .npy file onto the default device.
pub fn load(path: impl AsRef<Path>) -> Result<Tensor> {
    let path = c_path(path.as_ref())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_npy_load(path.as_ptr(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Writes named tensors as NumPy's .npz. `save_archive_with` also takes `compressed`.
pub fn save_archive(path: impl AsRef<Path>, tensors: &StateDict) -> Result<()> {
    save_archive_with(path, tensors, false)
}

/// Writes named tensors as NumPy's .npz.
pub fn save_archive_with(
    path: impl AsRef<Path>,
    tensors: &StateDict,
    compressed: bool,
) -> Result<()> {
    let path = c_path(path.as_ref())?;
    let tensors = RawState::new(tensors)?;
    unsafe {
        check(sys::winesap_npy_save_archive(
            path.as_ptr(),
            tensors.names.as_ptr(),
            tensors.tensors.as_ptr(),
            tensors.tensors.len(),
            compressed,
        ))
    }
}

/// Reads an .npz file onto the default device.
pub fn load_archive(path: impl AsRef<Path>) -> Result<StateDict> {
    let path = c_path(path.as_ref())?;
    unsafe {
        let mut result_0 = zeroed();
        let mut result_1 = zeroed();
        check(sys::winesap_npy_load_archive(
            path.as_ptr(),
            &mut result_0,
            &mut result_1,
        ))?;
        Ok(zip(take_texts(result_0), take_tensors(result_1)).collect())
    }
}
