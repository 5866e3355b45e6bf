use std::panic::{catch_unwind, panic_any};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use winesap::*;

use crate::{assert_holds, vector};

fn cubes(x: &[Tensor]) -> Result<Tensor> {
    x[0].pow(3)?.sum_all()
}

#[test]
fn a_gradient_has_its_known_value() -> Result<()> {
    let x = vector(&[1.0, -2.0, 3.0]);
    let (value, gradients) = value_and_grad(cubes, [&x])?;
    assert_holds(&value, &[20.0]);
    assert_holds(&gradients[0], &[3.0, 12.0, 27.0]);
    assert_holds(
        &grad(|x| grad(cubes, x)?[0].sum_all(), [&x])?[0],
        &[6.0, -12.0, 18.0],
    );
    Ok(())
}

#[test]
fn a_compiled_function_traces_once_and_drops_its_closure() -> Result<()> {
    let traces = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&traces);
    let square = compile(move |x| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(vec![x[0].square()?])
    })?;
    assert_holds(&square.call([&vector(&[3.0])])?[0], &[9.0]);
    assert_holds(&square.call([&vector(&[4.0])])?[0], &[16.0]);
    assert_eq!(traces.load(Ordering::Relaxed), 1);
    drop(square);
    assert_eq!(Arc::strong_count(&traces), 1);
    Ok(())
}

#[test]
fn control_flow_and_custom_derivatives_call_back() -> Result<()> {
    let (x, one) = (vector(&[1.0, 2.0, 3.0]), Tensor::scalar(1f32)?);
    let chosen = cond(
        &one.greater(9)?,
        || Ok(vec![x.clone()]),
        || Ok(vec![(-&x)?]),
    )?;
    assert_holds(&chosen[0], &[-1.0, -2.0, -3.0]);
    let (_, sums) = scan(|s| Ok(vec![(&s[0] + &s[1])?, s[0].clone()]), [&one], [&x])?;
    assert_holds(&sums[0], &[1.0, 2.0, 4.0]);
    let doubled = while_loop(|s| s[0].less(10), |s| Ok(vec![(&s[0] * 2)?]), [&one])?;
    assert_holds(&doubled[0], &[16.0]);
    let rounded = |x: &[Tensor]| {
        custom_vjp(x, [&x[0].round()?], |back| Ok(vec![(&back[0] * 7)?]))?[0].sum_all()
    };
    assert_holds(&grad(rounded, [&x])?[0], &[7.0; 3]);
    Ok(())
}

#[test]
fn a_closures_error_reaches_the_caller() -> Result<()> {
    let x = ones(&[2, 3])?;
    let mine = Error::new(ErrorKind::Callback, "mine");
    assert_eq!(grad(|_| Err(mine.clone()), [&x]).unwrap_err(), mine);
    assert_eq!(
        grad(|x| x[0].matmul(&x[0]), [&x]).unwrap_err().kind(),
        ErrorKind::Shape
    );
    Ok(())
}

#[test]
fn a_panic_goes_on_after_the_library_has_returned() -> Result<()> {
    let x = vector(&[2.0]);
    let nested = || compile(|x| grad(|_| panic_any(7), x))?.call([&x]);
    assert_eq!(catch_unwind(nested).unwrap_err().downcast_ref(), Some(&7));
    // The library has closed its scopes, and released its lock.
    assert_holds(&grad(cubes, [&x])?[0], &[12.0]);
    std::thread::spawn(move || assert_holds(&x, &[2.0]))
        .join()
        .unwrap();
    Ok(())
}
