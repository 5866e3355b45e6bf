// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// The options of `forward_with`.
#[derive(Clone, Copy, Debug)]
pub struct MultiheadAttentionForwardOptions<'a> {
    /// By default `None`.
    pub attn_mask: Option<&'a Tensor>,
    /// By default `None`.
    pub key_padding_mask: Option<&'a Tensor>,
    /// By default `false`.
    pub is_causal: bool,
}

impl Default for MultiheadAttentionForwardOptions<'_> {
    fn default() -> Self {
        Self {
            attn_mask: None,
            key_padding_mask: None,
            is_causal: false,
        }
    }
}

/// The options of `forward_with`.
#[derive(Clone, Copy, Debug)]
pub struct TransformerEncoderLayerForwardOptions<'a> {
    /// By default `None`.
    pub attn_mask: Option<&'a Tensor>,
    /// By default `None`.
    pub key_padding_mask: Option<&'a Tensor>,
    /// By default `false`.
    pub is_causal: bool,
}

impl Default for TransformerEncoderLayerForwardOptions<'_> {
    fn default() -> Self {
        Self {
            attn_mask: None,
            key_padding_mask: None,
            is_causal: false,
        }
    }
}

/// The options of `forward_with`.
#[derive(Clone, Copy, Debug)]
pub struct TransformerDecoderLayerForwardOptions<'a> {
    /// By default `None`.
    pub target_mask: Option<&'a Tensor>,
    /// By default `None`.
    pub target_key_padding_mask: Option<&'a Tensor>,
    /// By default `false`.
    pub target_is_causal: bool,
    /// By default `None`.
    pub memory_mask: Option<&'a Tensor>,
    /// By default `None`.
    pub memory_key_padding_mask: Option<&'a Tensor>,
    /// By default `false`.
    pub memory_is_causal: bool,
}

impl Default for TransformerDecoderLayerForwardOptions<'_> {
    fn default() -> Self {
        Self {
            target_mask: None,
            target_key_padding_mask: None,
            target_is_causal: false,
            memory_mask: None,
            memory_key_padding_mask: None,
            memory_is_causal: false,
        }
    }
}

impl Registry {
    /// What an optimizer trains, in the order of registration. A shared parameter is listed once.
    pub fn parameters(&self) -> Result<Vec<Variable>> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_module_parameters(self.raw(), &mut result_0))?;
            Ok(take_variables(result_0))
        }
    }

    /// The parameters, under PyTorch's dotted names.
    pub fn named_parameters(&self) -> Result<Vec<(String, Variable)>> {
        unsafe {
            let mut result_0 = zeroed();
            let mut result_1 = zeroed();
            check(sys::winesap_module_named_parameters(
                self.raw(),
                &mut result_0,
                &mut result_1,
            ))?;
            Ok(zip(take_texts(result_0), take_variables(result_1)).collect())
        }
    }

    /// Freezes or thaws every parameter.
    pub fn set_requires_grad(&self, value: bool) -> Result<()> {
        unsafe { check(sys::winesap_module_set_requires_grad(self.raw(), value)) }
    }

    /// The present values of the parameters and the buffers, under PyTorch's dotted names.
    pub fn state_dict(&self) -> Result<StateDict> {
        unsafe {
            let mut result_0 = zeroed();
            let mut result_1 = zeroed();
            check(sys::winesap_module_state_dict(
                self.raw(),
                &mut result_0,
                &mut result_1,
            ))?;
            Ok(zip(take_texts(result_0), take_tensors(result_1)).collect())
        }
    }

    /// Copies values in. It fails, and changes nothing, unless the names and the shapes all
    /// match.
    pub fn load_state_dict(&self, state: &StateDict) -> Result<()> {
        let state = RawState::new(state)?;
        unsafe {
            check(sys::winesap_module_load_state_dict(
                self.raw(),
                state.names.as_ptr(),
                state.tensors.as_ptr(),
                state.tensors.len(),
            ))
        }
    }

    /// Writes the parameters and the buffers as a safetensors file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = c_path(path.as_ref())?;
        unsafe { check(sys::winesap_module_save(self.raw(), path.as_ptr())) }
    }

    /// Reads the parameters and the buffers from a safetensors file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = c_path(path.as_ref())?;
        unsafe { check(sys::winesap_module_load(self.raw(), path.as_ptr())) }
    }

    /// Sets the mode of this module and of all below it. `train_with` also takes `mode`.
    pub fn train(&self) -> Result<()> {
        Self::train_with(self, true)
    }

    /// Sets the mode of this module and of all below it.
    pub fn train_with(&self, mode: bool) -> Result<()> {
        unsafe { check(sys::winesap_module_train(self.raw(), mode)) }
    }

    /// Leaves training mode, as for prediction.
    pub fn eval(&self) -> Result<()> {
        unsafe { check(sys::winesap_module_eval(self.raw())) }
    }

    /// Whether the module is in training mode, as a new one is.
    pub fn training(&self) -> bool {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_module_training(self.raw(), &mut result_0))
                .expect("the handle is valid");
            result_0
        }
    }
}

impl Recurrent {
    /// The last layer's hidden state at each time, and the last state. `state` holds the hidden
    /// state and, for an LSTM, the cell state. Left empty, it is zeros. `forward_with` also takes
    /// `lengths`.
    pub fn forward<'a>(
        &self,
        input: &Tensor,
        state: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<(Tensor, Vec<Tensor>)> {
        Self::forward_with(self, input, state, None)
    }

    /// The last layer's hidden state at each time, and the last state. `state` holds the hidden
    /// state and, for an LSTM, the cell state. Left empty, it is zeros.
    pub fn forward_with<'a>(
        &self,
        input: &Tensor,
        state: impl IntoIterator<Item = &'a Tensor>,
        lengths: Option<&Tensor>,
    ) -> Result<(Tensor, Vec<Tensor>)> {
        let state: Vec<_> = state.into_iter().map(Tensor::raw).collect();
        unsafe {
            let mut output_0 = zeroed();
            let mut last_state_0 = zeroed();
            check(sys::winesap_recurrent_forward(
                self.raw(),
                input.raw(),
                state.as_ptr(),
                state.len(),
                lengths.map_or(null_mut(), Tensor::raw),
                &mut output_0,
                &mut last_state_0,
            ))?;
            Ok((Tensor::from_raw(output_0), take_tensors(last_state_0)))
        }
    }
}

impl MultiheadAttention {
    /// The output and the attention weights. A bool mask is true where attention is forbidden.
    /// `forward_with` also takes `attn_mask`, `key_padding_mask`, `is_causal`.
    pub fn forward(
        &self,
        query: &Tensor,
        key: &Tensor,
        value: &Tensor,
    ) -> Result<(Tensor, Tensor)> {
        Self::forward_with(
            self,
            query,
            key,
            value,
            MultiheadAttentionForwardOptions::default(),
        )
    }

    /// The output and the attention weights. A bool mask is true where attention is forbidden.
    pub fn forward_with(
        &self,
        query: &Tensor,
        key: &Tensor,
        value: &Tensor,
        options: MultiheadAttentionForwardOptions<'_>,
    ) -> Result<(Tensor, Tensor)> {
        let MultiheadAttentionForwardOptions {
            attn_mask,
            key_padding_mask,
            is_causal,
        } = options;
        unsafe {
            let mut output_0 = zeroed();
            let mut weights_0 = zeroed();
            check(sys::winesap_attention_forward(
                self.raw(),
                query.raw(),
                key.raw(),
                value.raw(),
                attn_mask.map_or(null_mut(), Tensor::raw),
                key_padding_mask.map_or(null_mut(), Tensor::raw),
                is_causal,
                &mut output_0,
                &mut weights_0,
            ))?;
            Ok((Tensor::from_raw(output_0), Tensor::from_raw(weights_0)))
        }
    }
}

impl TransformerEncoderLayer {
    /// Applies the block. A bool mask is true where attention is forbidden. `forward_with` also
    /// takes `attn_mask`, `key_padding_mask`, `is_causal`.
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Self::forward_with(
            self,
            input,
            TransformerEncoderLayerForwardOptions::default(),
        )
    }

    /// Applies the block. A bool mask is true where attention is forbidden.
    pub fn forward_with(
        &self,
        input: &Tensor,
        options: TransformerEncoderLayerForwardOptions<'_>,
    ) -> Result<Tensor> {
        let TransformerEncoderLayerForwardOptions {
            attn_mask,
            key_padding_mask,
            is_causal,
        } = options;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_encoder_forward(
                self.raw(),
                input.raw(),
                attn_mask.map_or(null_mut(), Tensor::raw),
                key_padding_mask.map_or(null_mut(), Tensor::raw),
                is_causal,
                &mut result_0,
            ))?;
            Ok(Tensor::from_raw(result_0))
        }
    }
}

impl TransformerDecoderLayer {
    /// Applies the block. A bool mask is true where attention is forbidden. `forward_with` also
    /// takes `target_mask`, `target_key_padding_mask`, `target_is_causal`, `memory_mask`,
    /// `memory_key_padding_mask`, `memory_is_causal`.
    pub fn forward(&self, target: &Tensor, memory: &Tensor) -> Result<Tensor> {
        Self::forward_with(
            self,
            target,
            memory,
            TransformerDecoderLayerForwardOptions::default(),
        )
    }

    /// Applies the block. A bool mask is true where attention is forbidden.
    pub fn forward_with(
        &self,
        target: &Tensor,
        memory: &Tensor,
        options: TransformerDecoderLayerForwardOptions<'_>,
    ) -> Result<Tensor> {
        let TransformerDecoderLayerForwardOptions {
            target_mask,
            target_key_padding_mask,
            target_is_causal,
            memory_mask,
            memory_key_padding_mask,
            memory_is_causal,
        } = options;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_decoder_forward(
                self.raw(),
                target.raw(),
                memory.raw(),
                target_mask.map_or(null_mut(), Tensor::raw),
                target_key_padding_mask.map_or(null_mut(), Tensor::raw),
                target_is_causal,
                memory_mask.map_or(null_mut(), Tensor::raw),
                memory_key_padding_mask.map_or(null_mut(), Tensor::raw),
                memory_is_causal,
                &mut result_0,
            ))?;
            Ok(Tensor::from_raw(result_0))
        }
    }
}
