use winesap::nn::functional::{cross_entropy, rnn};
use winesap::nn::{Builtin, Layer, Module, Registry, Sequential};
use winesap::*;

use crate::assert_holds;

struct Scaled {
    registry: Registry,
    gain: Variable,
    calls: Variable,
    inner: Builtin,
}

impl Scaled {
    fn new() -> Result<Self> {
        let registry = Registry::new()?;
        Ok(Self {
            gain: registry.register_parameter("gain", Variable::new(&ones(&[2])?)?)?,
            calls: registry.register_buffer("calls", Variable::new(&zeros(&[])?)?)?,
            inner: registry.register_module("inner", nn::linear(3, 2)?)?,
            registry,
        })
    }
}

impl Module for Scaled {
    fn registry(&self) -> &Registry {
        &self.registry
    }
}

impl Layer for Scaled {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        if self.training() {
            self.calls.assign(&(self.calls.value()? + 1)?)?;
        }
        self.inner.forward(input)? * self.gain.value()?
    }
}

#[test]
fn a_custom_module_is_trained_saved_and_loaded() -> Result<()> {
    let model = Sequential::new()?
        .append(Scaled::new()?)?
        .append(nn::identity()?)?;
    let names: Vec<_> = model
        .named_parameters()?
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(names, ["0.gain", "0.inner.weight", "0.inner.bias"]);
    let options = optim::AdamOptions {
        lr: 0.05,
        ..Default::default()
    };
    let adam = optim::adam_with(&model.parameters()?, options)?;
    let step = train::compile_step(&adam, |batch| {
        cross_entropy(&model.forward(&batch[0])?, &batch[1])
    })?;
    let labels = Tensor::from_slice(&[1, 0, 1], &[3])?;
    let samples = data::dataset(&arange(3)?, Some(&labels))?.map(|x| x.one_hot(3))?;
    let mut loader = data::loader(&samples, 2)?;
    for _ in 0..50 {
        for batch in loader.batches() {
            step.call(&batch?)?;
        }
    }
    assert_eq!(
        train::evaluate(&model, cross_entropy, &samples, 8)?.accuracy,
        Some(1.0)
    );
    assert_holds(&model.state_dict()?["0.calls"], &[100.0]);

    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/custom.safetensors");
    model.save(path)?;
    let other = Sequential::new()?.append(Scaled::new()?)?;
    other.load_state_dict(&safetensors::load(path)?)?;
    let expected = train::predict(&model, &samples, 8)?.to_vec()?;
    assert_holds(&train::predict(&other, &samples, 8)?, &expected);
    assert_eq!(
        nn::linear(3, 2)?.load(path).unwrap_err().kind(),
        ErrorKind::Usage
    );
    Ok(())
}

#[test]
fn a_recurrent_layer_agrees_with_its_function() -> Result<()> {
    let (x, lstm) = (random::normal(&[5, 2, 4])?, nn::lstm(4, 3)?);
    let weights: Vec<_> = lstm
        .parameters()?
        .iter()
        .map(Variable::value)
        .collect::<Result<_>>()?;
    let (output, state) = lstm.forward(&x, [])?;
    assert_holds(&rnn(RnnMode::LSTM, &x, [], &weights)?.0, &output.to_vec()?);
    assert_eq!(state.len(), 2);
    Ok(())
}
