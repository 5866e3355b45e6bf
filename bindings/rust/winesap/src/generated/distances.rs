// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Divides by the `p`-norm along `dim`, or by `eps` if that is larger. `normalize_with` also
/// takes `p`, `dim`, `eps`.
pub fn normalize(input: &Tensor) -> Result<Tensor> {
    normalize_with(input, NormalizeOptions::default())
}

/// Divides by the `p`-norm along `dim`, or by `eps` if that is larger.
pub fn normalize_with(input: &Tensor, options: NormalizeOptions) -> Result<Tensor> {
    let NormalizeOptions { p, dim, eps } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_normalize(
            input.raw(),
            p,
            dim,
            eps,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `normalize_with`.
#[derive(Clone, Copy, Debug)]
pub struct NormalizeOptions {
    /// By default `2.0`.
    pub p: f64,
    /// By default `1`.
    pub dim: i64,
    /// By default `1e-12`.
    pub eps: f64,
}

impl Default for NormalizeOptions {
    fn default() -> Self {
        Self {
            p: 2.0,
            dim: 1,
            eps: 1e-12,
        }
    }
}

/// The cosine of the angle between vectors along `dim`. `cosine_similarity_with` also takes
/// `eps`.
pub fn cosine_similarity(x1: &Tensor, x2: &Tensor, dim: i64) -> Result<Tensor> {
    cosine_similarity_with(x1, x2, dim, 1e-08)
}

/// The cosine of the angle between vectors along `dim`.
pub fn cosine_similarity_with(x1: &Tensor, x2: &Tensor, dim: i64, eps: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cosine_similarity(
            x1.raw(),
            x2.raw(),
            dim,
            eps,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The `p`-norm of `x1 - x2 + eps` along the last axis. `pairwise_distance_with` also takes
/// `p`, `eps`, `keepdim`.
pub fn pairwise_distance(x1: &Tensor, x2: &Tensor) -> Result<Tensor> {
    pairwise_distance_with(x1, x2, PairwiseDistanceOptions::default())
}

/// The `p`-norm of `x1 - x2 + eps` along the last axis.
pub fn pairwise_distance_with(
    x1: &Tensor,
    x2: &Tensor,
    options: PairwiseDistanceOptions,
) -> Result<Tensor> {
    let PairwiseDistanceOptions { p, eps, keepdim } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pairwise_distance(
            x1.raw(),
            x2.raw(),
            p,
            eps,
            keepdim,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `pairwise_distance_with`.
#[derive(Clone, Copy, Debug)]
pub struct PairwiseDistanceOptions {
    /// By default `2.0`.
    pub p: f64,
    /// By default `1e-06`.
    pub eps: f64,
    /// By default `false`.
    pub keepdim: bool,
}

impl Default for PairwiseDistanceOptions {
    fn default() -> Self {
        Self {
            p: 2.0,
            eps: 1e-06,
            keepdim: false,
        }
    }
}

/// PyTorch's `margin_ranking_loss`, for targets of 1 and -1. `margin_ranking_loss_with` also
/// takes `margin`, `reduction`.
pub fn margin_ranking_loss(input1: &Tensor, input2: &Tensor, target: &Tensor) -> Result<Tensor> {
    margin_ranking_loss_with(input1, input2, target, MarginRankingLossOptions::default())
}

/// PyTorch's `margin_ranking_loss`, for targets of 1 and -1.
pub fn margin_ranking_loss_with(
    input1: &Tensor,
    input2: &Tensor,
    target: &Tensor,
    options: MarginRankingLossOptions,
) -> Result<Tensor> {
    let MarginRankingLossOptions { margin, reduction } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_margin_ranking_loss(
            input1.raw(),
            input2.raw(),
            target.raw(),
            margin,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `margin_ranking_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct MarginRankingLossOptions {
    /// By default `0.0`.
    pub margin: f64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for MarginRankingLossOptions {
    fn default() -> Self {
        Self {
            margin: 0.0,
            reduction: Reduction::Mean,
        }
    }
}

/// PyTorch's `cosine_embedding_loss`, for targets of 1 and -1. `cosine_embedding_loss_with`
/// also takes `margin`, `reduction`.
pub fn cosine_embedding_loss(input1: &Tensor, input2: &Tensor, target: &Tensor) -> Result<Tensor> {
    cosine_embedding_loss_with(
        input1,
        input2,
        target,
        CosineEmbeddingLossOptions::default(),
    )
}

/// PyTorch's `cosine_embedding_loss`, for targets of 1 and -1.
pub fn cosine_embedding_loss_with(
    input1: &Tensor,
    input2: &Tensor,
    target: &Tensor,
    options: CosineEmbeddingLossOptions,
) -> Result<Tensor> {
    let CosineEmbeddingLossOptions { margin, reduction } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cosine_embedding_loss(
            input1.raw(),
            input2.raw(),
            target.raw(),
            margin,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `cosine_embedding_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct CosineEmbeddingLossOptions {
    /// By default `0.0`.
    pub margin: f64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for CosineEmbeddingLossOptions {
    fn default() -> Self {
        Self {
            margin: 0.0,
            reduction: Reduction::Mean,
        }
    }
}

/// PyTorch's `hinge_embedding_loss`, for distances and targets of 1 and -1.
/// `hinge_embedding_loss_with` also takes `margin`, `reduction`.
pub fn hinge_embedding_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    hinge_embedding_loss_with(input, target, HingeEmbeddingLossOptions::default())
}

/// PyTorch's `hinge_embedding_loss`, for distances and targets of 1 and -1.
pub fn hinge_embedding_loss_with(
    input: &Tensor,
    target: &Tensor,
    options: HingeEmbeddingLossOptions,
) -> Result<Tensor> {
    let HingeEmbeddingLossOptions { margin, reduction } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hinge_embedding_loss(
            input.raw(),
            target.raw(),
            margin,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `hinge_embedding_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct HingeEmbeddingLossOptions {
    /// By default `1.0`.
    pub margin: f64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for HingeEmbeddingLossOptions {
    fn default() -> Self {
        Self {
            margin: 1.0,
            reduction: Reduction::Mean,
        }
    }
}

/// Asks that each anchor be nearer to its positive than to its negative, by `margin`.
/// `triplet_margin_loss_with` also takes `margin`, `p`, `eps`, `swap`, `reduction`.
pub fn triplet_margin_loss(
    anchor: &Tensor,
    positive: &Tensor,
    negative: &Tensor,
) -> Result<Tensor> {
    triplet_margin_loss_with(
        anchor,
        positive,
        negative,
        TripletMarginLossOptions::default(),
    )
}

/// Asks that each anchor be nearer to its positive than to its negative, by `margin`.
pub fn triplet_margin_loss_with(
    anchor: &Tensor,
    positive: &Tensor,
    negative: &Tensor,
    options: TripletMarginLossOptions,
) -> Result<Tensor> {
    let TripletMarginLossOptions {
        margin,
        p,
        eps,
        swap,
        reduction,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_triplet_margin_loss(
            anchor.raw(),
            positive.raw(),
            negative.raw(),
            margin,
            p,
            eps,
            swap,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `triplet_margin_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct TripletMarginLossOptions {
    /// By default `1.0`.
    pub margin: f64,
    /// By default `2.0`.
    pub p: f64,
    /// By default `1e-06`.
    pub eps: f64,
    /// By default `false`.
    pub swap: bool,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for TripletMarginLossOptions {
    fn default() -> Self {
        Self {
            margin: 1.0,
            p: 2.0,
            eps: 1e-06,
            swap: false,
            reduction: Reduction::Mean,
        }
    }
}
