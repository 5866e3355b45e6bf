//! Trains a small convolutional network on Fashion-MNIST, on the best device that there is.

use winesap::nn::functional::cross_entropy;
use winesap::nn::{self, Layer, Module};
use winesap::{data, npy, optim, train};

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
    let adam = optim::adam(&model.parameters()?)?;
    let step = train::compile_step(&adam, |batch| {
        cross_entropy(&model.forward(&batch[0])?, &batch[1])
    })?;

    for batch in data::loader(&images, 32)?.batches() {
        step.call(&batch?)?;
    }

    let metrics = train::evaluate(&model, cross_entropy, &tests, 256)?;
    let (device, accuracy) = (winesap::default_device()?, metrics.accuracy.unwrap());
    println!("on {device}: test accuracy {accuracy:.4}");
    model.save("cnn.safetensors")?;
    npy::save("logits.npy", &train::predict(&model, &tests, 256)?)
}
