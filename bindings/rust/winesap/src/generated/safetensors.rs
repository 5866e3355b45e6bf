// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Writes named tensors, which PyTorch, JAX and MLX also read. The file is replaced in one
/// step.
pub fn save(path: impl AsRef<Path>, tensors: &StateDict) -> Result<()> {
    let path = c_path(path.as_ref())?;
    let tensors = RawState::new(tensors)?;
    unsafe {
        check(sys::winesap_safetensors_save(
            path.as_ptr(),
            tensors.names.as_ptr(),
            tensors.tensors.as_ptr(),
            tensors.tensors.len(),
        ))
    }
}

/// Reads named tensors onto the default device.
pub fn load(path: impl AsRef<Path>) -> Result<StateDict> {
    let path = c_path(path.as_ref())?;
    unsafe {
        let mut result_0 = zeroed();
        let mut result_1 = zeroed();
        check(sys::winesap_safetensors_load(
            path.as_ptr(),
            &mut result_0,
            &mut result_1,
        ))?;
        Ok(zip(take_texts(result_0), take_tensors(result_1)).collect())
    }
}
