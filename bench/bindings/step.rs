//! The Rust contender of compare_steps.py, which describes the protocol.

use std::time::Instant;

use winesap::nn::functional::cross_entropy;
use winesap::nn::{self, Layer, Module};
use winesap::{optim, random, train};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let hidden = std::env::args()
        .nth(1)
        .ok_or("give the hidden width")?
        .parse()?;
    let model = nn::Sequential::new()?
        .append(nn::linear(784, hidden)?)?
        .append(nn::relu()?)?
        .append(nn::linear(hidden, 10)?)?;
    let adam = optim::adam(&model.parameters()?)?;
    let step = train::compile_step(&adam, |batch| {
        cross_entropy(&model.forward(&batch[0])?, &batch[1])
    })?;
    let batch = [random::uniform(&[32, 784])?, random::randint(&[32], 0, 10)?];

    for line in std::io::stdin().lines() {
        let steps: u32 = line?.parse()?;
        let start = Instant::now();
        for _ in 0..steps {
            step.call(&batch)?;
        }
        winesap::synchronize()?;
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
