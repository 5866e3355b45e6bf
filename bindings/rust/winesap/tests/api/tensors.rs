use winesap::nn::functional::{CrossEntropyOptions, cross_entropy_with};
use winesap::*;

use crate::{assert_holds, vector};

#[test]
fn each_listed_device_can_be_chosen() -> Result<()> {
    assert!(devices()?.iter().any(|info| info.kind == DeviceKind::Cpu));
    let before = default_device()?;
    for info in devices()? {
        let doubled = (open_device(&info.id)?.scope(|| Ok(vector(&[1.0, 2.0])))? * 2)?;
        assert_eq!(default_device()?, before);
        assert_eq!(doubled.device().info().id, info.id);
        assert_holds(&doubled, &[2.0, 4.0]);
    }
    assert_eq!(open_device("abacus").unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}

#[test]
fn elements_go_in_and_out() -> Result<()> {
    let x = Tensor::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    assert_eq!((x.dtype(), x.shape()), (DType::Int32, &[2, 2][..]));
    assert_eq!(x.matrix_transpose()?.to_vec::<f64>()?, [1.0, 3.0, 2.0, 4.0]);
    assert_eq!(
        full_with(&[], u64::MAX, DType::UInt64)?.item::<u64>()?,
        u64::MAX
    );
    assert_eq!(zeros(&[0, 3])?.to_vec::<f32>()?, []);
    assert_eq!(x.copy_to(&mut [0; 3]).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn operators_take_tensors_and_numbers() -> Result<()> {
    let x = vector(&[1.0, 2.0, 4.0]);
    assert_holds(&((1 - ((&x * &x)? / 2)?)? + (-&x)?)?, &[-0.5, -3.0, -11.0]);
    assert_holds(&((8.0 / &x)? % 3)?, &[2.0, 1.0, 2.0]);
    assert_eq!(
        (x.greater(1)? & (!x.greater(3.5)?)?)?.to_vec::<bool>()?,
        [false, true, false]
    );
    Ok(())
}

#[test]
fn ops_take_lists_and_options() -> Result<()> {
    let x = arange_with(6, DType::Float32)?.reshape(&[2, 3])?;
    assert_holds(&x.sum(&[1])?, &[3.0, 12.0]);
    assert_eq!(concat([&x, &x], 1)?.mean_with(&[0], true)?.shape(), [1, 6]);
    assert_holds(&einsum("ij,ij->i", [&x, &x])?, &[5.0, 50.0]);
    assert_holds(&x.topk(1, -1)?.1, &[2.0, 2.0]);
    assert_holds(&vector(&[1.0]).pad_with(&[1, 0], 9)?, &[9.0, 1.0]);
    let pool = MaxPool2dOptions {
        stride: Some((2, 1).into()),
        ..Default::default()
    };
    assert_eq!(
        max_pool2d_with(&ones(&[1, 1, 4, 4])?, 2, pool)?.shape(),
        [1, 1, 2, 3]
    );
    let labels = Tensor::from_slice(&[1, -100], &[2])?;
    let options = CrossEntropyOptions {
        ignore_index: Some(-100),
        ..Default::default()
    };
    assert_holds(
        &cross_entropy_with(&zeros(&[2, 4])?, &labels, options)?,
        &[4f32.ln()],
    );
    let product = autocast(DType::BFloat16, || x.matmul(&x.matrix_transpose()?))?;
    assert_eq!(product.dtype(), DType::BFloat16);
    Ok(())
}

#[test]
fn failures_are_errors_of_their_kind() -> Result<()> {
    let error = ones(&[2, 3])?.matmul(&ones(&[4, 5])?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Shape);
    assert!(error.to_string().contains("matmul") && error.to_string().contains("[2, 3]"));
    assert_eq!(
        (ones(&[2])? + ones(&[3])?).unwrap_err().kind(),
        ErrorKind::Shape
    );
    assert_eq!((!ones(&[1])?).unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(
        npy::load("missing.npy").unwrap_err().kind(),
        ErrorKind::Data
    );
    assert_eq!(npy::load("a\0b").unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}

#[test]
fn threads_share_tensors() {
    let x = &vector(&[1.0, 2.0, 3.0]);
    std::thread::scope(|scope| {
        for at in 0..8 {
            scope.spawn(move || {
                assert_holds(
                    &(x + at).unwrap().sum_all().unwrap(),
                    &[6.0 + 3.0 * at as f32],
                );
            });
        }
    });
}
