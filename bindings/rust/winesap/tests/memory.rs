//! A program of its own, as other tests' threads would show in its figures.

use std::process::{self, Command};

use winesap::nn::functional::mse_loss;
use winesap::nn::{Layer, Module};
use winesap::*;

fn resident_kibibytes() -> i64 {
    let text = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(line) = text.lines().find_map(|line| line.strip_prefix("VmRSS:")) {
        return line.trim_end_matches("kB").trim().parse().unwrap();
    }
    let id = process::id().to_string();
    let output = Command::new("ps")
        .args(["-o", "rss=", "-p", &id])
        .output()
        .unwrap();
    String::from_utf8(output.stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn memory_stays_flat_over_10000_steps() -> Result<()> {
    let model = nn::linear(3, 2)?;
    let sgd = optim::sgd(&model.parameters()?)?;
    let loss = |batch: &[Tensor]| mse_loss(&model.forward(&batch[0])?, &batch[1]);
    let step = train::compile_step(&sgd, loss)?;
    let take_steps = |count| {
        for _ in 0..count {
            let batch = [ones(&[4, 3])?, ones(&[4, 2])?];
            assert!(step.call(&batch)?[0].item::<f32>()?.is_finite());
            sgd.step(|| loss(&batch))?.item::<f32>()?;
        }
        Ok((memory_stats()?.0, resident_kibibytes()))
    };

    let (device_before, host_before) = take_steps(1000)?;
    let (device_after, host_after) = take_steps(10_000)?;
    assert_eq!(device_after, device_before);
    assert!(
        host_after - host_before < 256,
        "from {host_before} KiB to {host_after} KiB"
    );
    Ok(())
}
