// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// PyTorch's `RNN`, whose `mode` chooses the cell. `rnn_with` also takes `num_layers`,
/// `bias`, `batch_first`, `dropout`, `bidirectional`, `mode`.
pub fn rnn(input_size: i64, hidden_size: i64) -> Result<Recurrent> {
    rnn_with(input_size, hidden_size, RnnOptions::default())
}

/// PyTorch's `RNN`, whose `mode` chooses the cell.
pub fn rnn_with(input_size: i64, hidden_size: i64, options: RnnOptions) -> Result<Recurrent> {
    let RnnOptions {
        num_layers,
        bias,
        batch_first,
        dropout,
        bidirectional,
        mode,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_rnn(
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            mode as i32,
            &mut result_0,
        ))?;
        Ok(Recurrent::from_raw(result_0))
    }
}

/// The options of `rnn_with`.
#[derive(Clone, Copy, Debug)]
pub struct RnnOptions {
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
    /// By default `RnnMode::Tanh`.
    pub mode: RnnMode,
}

impl Default for RnnOptions {
    fn default() -> Self {
        Self {
            num_layers: 1,
            bias: true,
            batch_first: false,
            dropout: 0.0,
            bidirectional: false,
            mode: RnnMode::Tanh,
        }
    }
}

/// PyTorch's `GRU`. `gru_with` also takes `num_layers`, `bias`, `batch_first`, `dropout`,
/// `bidirectional`.
pub fn gru(input_size: i64, hidden_size: i64) -> Result<Recurrent> {
    gru_with(input_size, hidden_size, GruOptions::default())
}

/// PyTorch's `GRU`.
pub fn gru_with(input_size: i64, hidden_size: i64, options: GruOptions) -> Result<Recurrent> {
    let GruOptions {
        num_layers,
        bias,
        batch_first,
        dropout,
        bidirectional,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_gru(
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            &mut result_0,
        ))?;
        Ok(Recurrent::from_raw(result_0))
    }
}

/// The options of `gru_with`.
#[derive(Clone, Copy, Debug)]
pub struct GruOptions {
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
}

impl Default for GruOptions {
    fn default() -> Self {
        Self {
            num_layers: 1,
            bias: true,
            batch_first: false,
            dropout: 0.0,
            bidirectional: false,
        }
    }
}

/// PyTorch's `LSTM`. If `proj_size` is not 0, the hidden state is projected down to it.
/// `lstm_with` also takes `num_layers`, `bias`, `batch_first`, `dropout`, `bidirectional`,
/// `proj_size`.
pub fn lstm(input_size: i64, hidden_size: i64) -> Result<Recurrent> {
    lstm_with(input_size, hidden_size, LstmOptions::default())
}

/// PyTorch's `LSTM`. If `proj_size` is not 0, the hidden state is projected down to it.
pub fn lstm_with(input_size: i64, hidden_size: i64, options: LstmOptions) -> Result<Recurrent> {
    let LstmOptions {
        num_layers,
        bias,
        batch_first,
        dropout,
        bidirectional,
        proj_size,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_lstm(
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            proj_size,
            &mut result_0,
        ))?;
        Ok(Recurrent::from_raw(result_0))
    }
}

/// The options of `lstm_with`.
#[derive(Clone, Copy, Debug)]
pub struct LstmOptions {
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
}

impl Default for LstmOptions {
    fn default() -> Self {
        Self {
            num_layers: 1,
            bias: true,
            batch_first: false,
            dropout: 0.0,
            bidirectional: false,
            proj_size: 0,
        }
    }
}

/// PyTorch's `MultiheadAttention`. `kdim` and `vdim` are the features of the keys and of the
/// values. `multihead_attention_with` also takes `dropout`, `bias`, `kdim`, `vdim`,
/// `batch_first`.
pub fn multihead_attention(embed_dim: i64, num_heads: i64) -> Result<MultiheadAttention> {
    multihead_attention_with(embed_dim, num_heads, MultiheadAttentionOptions::default())
}

/// PyTorch's `MultiheadAttention`. `kdim` and `vdim` are the features of the keys and of the
/// values.
pub fn multihead_attention_with(
    embed_dim: i64,
    num_heads: i64,
    options: MultiheadAttentionOptions,
) -> Result<MultiheadAttention> {
    let MultiheadAttentionOptions {
        dropout,
        bias,
        kdim,
        vdim,
        batch_first,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_multihead_attention(
            embed_dim,
            num_heads,
            dropout,
            bias,
            pointer_to(&kdim),
            pointer_to(&vdim),
            batch_first,
            &mut result_0,
        ))?;
        Ok(MultiheadAttention::from_raw(result_0))
    }
}

/// The options of `multihead_attention_with`.
#[derive(Clone, Copy, Debug)]
pub struct MultiheadAttentionOptions {
    /// By default `0.0`.
    pub dropout: f64,
    /// By default `true`.
    pub bias: bool,
    /// By default `None`.
    pub kdim: Option<i64>,
    /// By default `None`.
    pub vdim: Option<i64>,
    /// By default `false`.
    pub batch_first: bool,
}

impl Default for MultiheadAttentionOptions {
    fn default() -> Self {
        Self {
            dropout: 0.0,
            bias: true,
            kdim: None,
            vdim: None,
            batch_first: false,
        }
    }
}

/// PyTorch's `TransformerEncoderLayer`. The activation is "relu" or "gelu".
/// `transformer_encoder_layer_with` also takes `dim_feedforward`, `dropout`, `activation`,
/// `layer_norm_eps`, `batch_first`, `norm_first`.
pub fn transformer_encoder_layer(d_model: i64, nhead: i64) -> Result<TransformerEncoderLayer> {
    transformer_encoder_layer_with(d_model, nhead, TransformerEncoderLayerOptions::default())
}

/// PyTorch's `TransformerEncoderLayer`. The activation is "relu" or "gelu".
pub fn transformer_encoder_layer_with(
    d_model: i64,
    nhead: i64,
    options: TransformerEncoderLayerOptions<'_>,
) -> Result<TransformerEncoderLayer> {
    let TransformerEncoderLayerOptions {
        dim_feedforward,
        dropout,
        activation,
        layer_norm_eps,
        batch_first,
        norm_first,
    } = options;
    let activation = c_text(activation.as_bytes())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_transformer_encoder_layer(
            d_model,
            nhead,
            dim_feedforward,
            dropout,
            activation.as_ptr(),
            layer_norm_eps,
            batch_first,
            norm_first,
            &mut result_0,
        ))?;
        Ok(TransformerEncoderLayer::from_raw(result_0))
    }
}

/// The options of `transformer_encoder_layer_with`.
#[derive(Clone, Copy, Debug)]
pub struct TransformerEncoderLayerOptions<'a> {
    /// By default `2048`.
    pub dim_feedforward: i64,
    /// By default `0.1`.
    pub dropout: f64,
    /// By default `"relu"`.
    pub activation: &'a str,
    /// By default `1e-05`.
    pub layer_norm_eps: f64,
    /// By default `false`.
    pub batch_first: bool,
    /// By default `false`.
    pub norm_first: bool,
}

impl Default for TransformerEncoderLayerOptions<'_> {
    fn default() -> Self {
        Self {
            dim_feedforward: 2048,
            dropout: 0.1,
            activation: "relu",
            layer_norm_eps: 1e-05,
            batch_first: false,
            norm_first: false,
        }
    }
}

/// PyTorch's `TransformerDecoderLayer`. The activation is "relu" or "gelu".
/// `transformer_decoder_layer_with` also takes `dim_feedforward`, `dropout`, `activation`,
/// `layer_norm_eps`, `batch_first`, `norm_first`.
pub fn transformer_decoder_layer(d_model: i64, nhead: i64) -> Result<TransformerDecoderLayer> {
    transformer_decoder_layer_with(d_model, nhead, TransformerDecoderLayerOptions::default())
}

/// PyTorch's `TransformerDecoderLayer`. The activation is "relu" or "gelu".
pub fn transformer_decoder_layer_with(
    d_model: i64,
    nhead: i64,
    options: TransformerDecoderLayerOptions<'_>,
) -> Result<TransformerDecoderLayer> {
    let TransformerDecoderLayerOptions {
        dim_feedforward,
        dropout,
        activation,
        layer_norm_eps,
        batch_first,
        norm_first,
    } = options;
    let activation = c_text(activation.as_bytes())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_transformer_decoder_layer(
            d_model,
            nhead,
            dim_feedforward,
            dropout,
            activation.as_ptr(),
            layer_norm_eps,
            batch_first,
            norm_first,
            &mut result_0,
        ))?;
        Ok(TransformerDecoderLayer::from_raw(result_0))
    }
}

/// The options of `transformer_decoder_layer_with`.
#[derive(Clone, Copy, Debug)]
pub struct TransformerDecoderLayerOptions<'a> {
    /// By default `2048`.
    pub dim_feedforward: i64,
    /// By default `0.1`.
    pub dropout: f64,
    /// By default `"relu"`.
    pub activation: &'a str,
    /// By default `1e-05`.
    pub layer_norm_eps: f64,
    /// By default `false`.
    pub batch_first: bool,
    /// By default `false`.
    pub norm_first: bool,
}

impl Default for TransformerDecoderLayerOptions<'_> {
    fn default() -> Self {
        Self {
            dim_feedforward: 2048,
            dropout: 0.1,
            activation: "relu",
            layer_norm_eps: 1e-05,
            batch_first: false,
            norm_first: false,
        }
    }
}
