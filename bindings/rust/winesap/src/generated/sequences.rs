// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Attention on `[..., heads, length, features]`. A bool mask says where a query may look,
/// and a floating one is added to the scores. `scaled_dot_product_attention_with` also takes
/// `attn_mask`, `dropout_p`, `is_causal`, `scale`, `enable_gqa`.
pub fn scaled_dot_product_attention(
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
) -> Result<Tensor> {
    scaled_dot_product_attention_with(
        query,
        key,
        value,
        ScaledDotProductAttentionOptions::default(),
    )
}

/// Attention on `[..., heads, length, features]`. A bool mask says where a query may look,
/// and a floating one is added to the scores.
pub fn scaled_dot_product_attention_with(
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
    options: ScaledDotProductAttentionOptions<'_>,
) -> Result<Tensor> {
    let ScaledDotProductAttentionOptions {
        attn_mask,
        dropout_p,
        is_causal,
        scale,
        enable_gqa,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_scaled_dot_product_attention(
            query.raw(),
            key.raw(),
            value.raw(),
            attn_mask.map_or(null_mut(), Tensor::raw),
            dropout_p,
            is_causal,
            pointer_to(&scale),
            enable_gqa,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `scaled_dot_product_attention_with`.
#[derive(Clone, Copy, Debug)]
pub struct ScaledDotProductAttentionOptions<'a> {
    /// By default `None`.
    pub attn_mask: Option<&'a Tensor>,
    /// By default `0.0`.
    pub dropout_p: f64,
    /// By default `false`.
    pub is_causal: bool,
    /// By default `None`.
    pub scale: Option<f64>,
    /// By default `false`.
    pub enable_gqa: bool,
}

impl Default for ScaledDotProductAttentionOptions<'_> {
    fn default() -> Self {
        Self {
            attn_mask: None,
            dropout_p: 0.0,
            is_causal: false,
            scale: None,
            enable_gqa: false,
        }
    }
}

/// Attention with its projections. `in_proj_weight` holds one weight, or one each for the
/// query, the key and the value. A bool mask is true where attention is forbidden.
/// `multi_head_attention_with` also takes `in_proj_bias`, `out_proj_bias`, `attn_mask`,
/// `key_padding_mask`, `is_causal`, `dropout_p`, `batch_first`.
pub fn multi_head_attention<'a>(
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
    num_heads: i64,
    in_proj_weight: impl IntoIterator<Item = &'a Tensor>,
    out_proj_weight: &Tensor,
) -> Result<(Tensor, Tensor)> {
    multi_head_attention_with(
        query,
        key,
        value,
        num_heads,
        in_proj_weight,
        out_proj_weight,
        MultiHeadAttentionOptions::default(),
    )
}

/// Attention with its projections. `in_proj_weight` holds one weight, or one each for the
/// query, the key and the value. A bool mask is true where attention is forbidden.
pub fn multi_head_attention_with<'a>(
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
    num_heads: i64,
    in_proj_weight: impl IntoIterator<Item = &'a Tensor>,
    out_proj_weight: &Tensor,
    options: MultiHeadAttentionOptions<'_>,
) -> Result<(Tensor, Tensor)> {
    let MultiHeadAttentionOptions {
        in_proj_bias,
        out_proj_bias,
        attn_mask,
        key_padding_mask,
        is_causal,
        dropout_p,
        batch_first,
    } = options;
    let in_proj_weight: Vec<_> = in_proj_weight.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut output_0 = zeroed();
        let mut weights_0 = zeroed();
        check(sys::winesap_multi_head_attention(
            query.raw(),
            key.raw(),
            value.raw(),
            num_heads,
            in_proj_weight.as_ptr(),
            in_proj_weight.len(),
            out_proj_weight.raw(),
            in_proj_bias.map_or(null_mut(), Tensor::raw),
            out_proj_bias.map_or(null_mut(), Tensor::raw),
            attn_mask.map_or(null_mut(), Tensor::raw),
            key_padding_mask.map_or(null_mut(), Tensor::raw),
            is_causal,
            dropout_p,
            batch_first,
            &mut output_0,
            &mut weights_0,
        ))?;
        Ok((Tensor::from_raw(output_0), Tensor::from_raw(weights_0)))
    }
}

/// The options of `multi_head_attention_with`.
#[derive(Clone, Copy, Debug)]
pub struct MultiHeadAttentionOptions<'a> {
    /// By default `None`.
    pub in_proj_bias: Option<&'a Tensor>,
    /// By default `None`.
    pub out_proj_bias: Option<&'a Tensor>,
    /// By default `None`.
    pub attn_mask: Option<&'a Tensor>,
    /// By default `None`.
    pub key_padding_mask: Option<&'a Tensor>,
    /// By default `false`.
    pub is_causal: bool,
    /// By default `0.0`.
    pub dropout_p: f64,
    /// By default `false`.
    pub batch_first: bool,
}

impl Default for MultiHeadAttentionOptions<'_> {
    fn default() -> Self {
        Self {
            in_proj_bias: None,
            out_proj_bias: None,
            attn_mask: None,
            key_padding_mask: None,
            is_causal: false,
            dropout_p: 0.0,
            batch_first: false,
        }
    }
}

/// Turns pairs of features of `[..., length, features]` by angles that grow with the
/// position. `rotary_embedding_with` also takes `base`, `interleaved`, `dims`, `positions`.
pub fn rotary_embedding(input: &Tensor) -> Result<Tensor> {
    rotary_embedding_with(input, RotaryEmbeddingOptions::default())
}

/// Turns pairs of features of `[..., length, features]` by angles that grow with the
/// position.
pub fn rotary_embedding_with(
    input: &Tensor,
    options: RotaryEmbeddingOptions<'_>,
) -> Result<Tensor> {
    let RotaryEmbeddingOptions {
        base,
        interleaved,
        dims,
        positions,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_rotary_embedding(
            input.raw(),
            base,
            interleaved,
            pointer_to(&dims),
            positions.map_or(null_mut(), Tensor::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `rotary_embedding_with`.
#[derive(Clone, Copy, Debug)]
pub struct RotaryEmbeddingOptions<'a> {
    /// By default `10000.0`.
    pub base: f64,
    /// By default `false`.
    pub interleaved: bool,
    /// By default `None`.
    pub dims: Option<i64>,
    /// By default `None`.
    pub positions: Option<&'a Tensor>,
}

impl Default for RotaryEmbeddingOptions<'_> {
    fn default() -> Self {
        Self {
            base: 10000.0,
            interleaved: false,
            dims: None,
            positions: None,
        }
    }
}

/// One step of a recurrent cell. `state` holds the hidden state and, for an LSTM, the cell
/// state. Left empty, it is zeros. `rnn_cell_with` also takes `bias_ih`, `bias_hh`,
/// `weight_hr`.
pub fn rnn_cell<'a>(
    mode: RnnMode,
    input: &Tensor,
    state: impl IntoIterator<Item = &'a Tensor>,
    weight_ih: &Tensor,
    weight_hh: &Tensor,
) -> Result<Vec<Tensor>> {
    rnn_cell_with(
        mode,
        input,
        state,
        weight_ih,
        weight_hh,
        RnnCellOptions::default(),
    )
}

/// One step of a recurrent cell. `state` holds the hidden state and, for an LSTM, the cell
/// state. Left empty, it is zeros.
pub fn rnn_cell_with<'a>(
    mode: RnnMode,
    input: &Tensor,
    state: impl IntoIterator<Item = &'a Tensor>,
    weight_ih: &Tensor,
    weight_hh: &Tensor,
    options: RnnCellOptions<'_>,
) -> Result<Vec<Tensor>> {
    let RnnCellOptions {
        bias_ih,
        bias_hh,
        weight_hr,
    } = options;
    let state: Vec<_> = state.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_rnn_cell(
            mode as i32,
            input.raw(),
            state.as_ptr(),
            state.len(),
            weight_ih.raw(),
            weight_hh.raw(),
            bias_ih.map_or(null_mut(), Tensor::raw),
            bias_hh.map_or(null_mut(), Tensor::raw),
            weight_hr.map_or(null_mut(), Tensor::raw),
            &mut result_0,
        ))?;
        Ok(take_tensors(result_0))
    }
}

/// The options of `rnn_cell_with`.
#[derive(Clone, Copy, Debug)]
pub struct RnnCellOptions<'a> {
    /// By default `None`.
    pub bias_ih: Option<&'a Tensor>,
    /// By default `None`.
    pub bias_hh: Option<&'a Tensor>,
    /// By default `None`.
    pub weight_hr: Option<&'a Tensor>,
}

impl Default for RnnCellOptions<'_> {
    fn default() -> Self {
        Self {
            bias_ih: None,
            bias_hh: None,
            weight_hr: None,
        }
    }
}

/// A whole recurrent network. `weights` are in the order of a recurrent layer's parameters.
/// With `lengths`, each sequence ends at its own length. `rnn_with` also takes `num_layers`,
/// `bias`, `batch_first`, `dropout`, `bidirectional`, `proj_size`, `training`, `lengths`.
pub fn rnn<'a>(
    mode: RnnMode,
    input: &Tensor,
    state: impl IntoIterator<Item = &'a Tensor>,
    weights: impl IntoIterator<Item = &'a Tensor>,
) -> Result<(Tensor, Vec<Tensor>)> {
    rnn_with(mode, input, state, weights, RnnOptions::default())
}

/// A whole recurrent network. `weights` are in the order of a recurrent layer's parameters.
/// With `lengths`, each sequence ends at its own length.
pub fn rnn_with<'a>(
    mode: RnnMode,
    input: &Tensor,
    state: impl IntoIterator<Item = &'a Tensor>,
    weights: impl IntoIterator<Item = &'a Tensor>,
    options: RnnOptions<'_>,
) -> Result<(Tensor, Vec<Tensor>)> {
    let RnnOptions {
        num_layers,
        bias,
        batch_first,
        dropout,
        bidirectional,
        proj_size,
        training,
        lengths,
    } = options;
    let state: Vec<_> = state.into_iter().map(Tensor::raw).collect();
    let weights: Vec<_> = weights.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut output_0 = zeroed();
        let mut last_state_0 = zeroed();
        check(sys::winesap_rnn(
            mode as i32,
            input.raw(),
            state.as_ptr(),
            state.len(),
            weights.as_ptr(),
            weights.len(),
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            proj_size,
            training,
            lengths.map_or(null_mut(), Tensor::raw),
            &mut output_0,
            &mut last_state_0,
        ))?;
        Ok((Tensor::from_raw(output_0), take_tensors(last_state_0)))
    }
}

/// The options of `rnn_with`.
#[derive(Clone, Copy, Debug)]
pub struct RnnOptions<'a> {
    /// By default `1`.
    pub num_layers: i64,
    /// By default `true`.
    pub bias: bool,
    /// By default `false`.
    pub batch_first: bool,
    /// By default `0.0`.
    pub dropout: f64,
    /// By default `false`.
    pub bidirectional: bool,
    /// By default `0`.
    pub proj_size: i64,
    /// By default `false`.
    pub training: bool,
    /// By default `None`.
    pub lengths: Option<&'a Tensor>,
}

impl Default for RnnOptions<'_> {
    fn default() -> Self {
        Self {
            num_layers: 1,
            bias: true,
            batch_first: false,
            dropout: 0.0,
            bidirectional: false,
            proj_size: 0,
            training: false,
            lengths: None,
        }
    }
}
