//! The crate's tests, as one program, so that the library is linked once.

mod closures;
mod tensors;
mod training;

use winesap::Tensor;

fn vector(values: &[f32]) -> Tensor {
    Tensor::from_slice(values, &[values.len() as i64]).unwrap()
}

#[track_caller]
fn assert_holds(tensor: &Tensor, expected: &[f32]) {
    let actual = tensor.to_vec::<f32>().unwrap();
    let is_close = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() <= 1e-5);
    assert!(
        actual.len() == expected.len() && is_close,
        "{actual:?} is not {expected:?}"
    );
}
