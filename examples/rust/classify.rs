//! Trains a small convolutional network on Fashion-MNIST, on the best device that there is.

use winesap::nn::functional::cross_entropy;
use winesap::nn::{self, Layer, Module};
use winesap::{Tensor, data, npy, optim, train};

fn main() -> winesap::Result<()> {
    let (images, tests, _classes) = data::load_images("fashion-mnist")?;
    let model = nn::Sequential::new()?
        .append(nn::conv2d(1, 32, 3)?)?
        .append(nn::relu()?)?
        .append(nn::max_pool2d(2)?)?
        .append(nn::conv2d(32, 64, 3)?)?
        .append(nn::relu()?)?
        .append(nn::max_pool2d(2)?)?
        .append(nn::conv2d(64, 64, 3)?)?
        .append(nn::relu()?)?
        .append(nn::flatten()?)?
        .append(nn::linear(64 * 3 * 3, 64)?)?
        .append(nn::relu()?)?
        .append(nn::linear(64, 10)?)?;
    let mut loader = data::loader(&images, 32)?;
    let adam = optim::adam(&model.parameters()?)?;
    let schedule = optim::lr_scheduler::one_cycle_lr(&adam, 3e-3, loader.size())?;
    let options = train::CompileStepOptions {
        scheduler: Some(&schedule),
        ..Default::default()
    };
    let loss = |batch: &[Tensor]| cross_entropy(&model.forward(&batch[0])?, &batch[1]);
    let step = train::compile_step_with(&adam, loss, options)?;

    for batch in loader.batches() {
        step.call(&batch?)?;
    }

    let metrics = train::evaluate(&model, cross_entropy, &tests, 256)?;
    let (device, accuracy) = (winesap::default_device()?, metrics.accuracy.unwrap());
    println!("on {device}: test accuracy {accuracy:.4}");
    model.save("cnn.safetensors")?;
    npy::save("logits.npy", &train::predict(&model, &tests, 256)?)
}
