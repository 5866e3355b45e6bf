"""Trains LoRA in a small text-to-image U-Net, then samples from a seeded pipeline with it."""

import json

import torch
from diffusers import (
    AutoencoderKL,
    DDPMScheduler,
    EulerAncestralDiscreteScheduler,
    StableDiffusionPipeline,
    UNet2DConditionModel,
)
from peft import LoraConfig, get_peft_model_state_dict

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
unet = UNet2DConditionModel(
    sample_size=8,
    block_out_channels=(16, 32),
    layers_per_block=1,
    down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
    up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
    mid_block_type=None,
    cross_attention_dim=16,
    attention_head_dim=2,
    norm_num_groups=4,
)
unet.requires_grad_(False).save_pretrained("unet")
vae = AutoencoderKL(block_out_channels=(8,), norm_num_groups=4, mid_block_add_attention=False)
vae.requires_grad_(False).to(device)
unet.add_adapter(LoraConfig(r=4, target_modules=["to_q", "to_v"], init_lora_weights="gaussian"))
unet.to(device).train()
noising = DDPMScheduler(steps_offset=1, clip_sample=False)
optimizer = torch.optim.AdamW([x for x in unet.parameters() if x.requires_grad], lr=1e-2)

images, captions = torch.rand(4, 3, 8, 8).to(device), torch.randn(4, 5, 16).to(device)
for _ in range(3):
    latents = vae.encode(images).latent_dist.sample() * vae.config.scaling_factor
    noise = torch.randn_like(latents)
    times = torch.randint(0, 1000, [len(latents)], device=device)
    predicted = unet(noising.add_noise(latents, noise, times), times, captions).sample
    torch.nn.functional.mse_loss(predicted, noise).backward()
    optimizer.step()
    optimizer.zero_grad()
StableDiffusionPipeline.save_lora_weights("lora", unet_lora_layers=get_peft_model_state_dict(unet))

absent = dict.fromkeys(["text_encoder", "tokenizer", "safety_checker", "feature_extractor"])
pipeline = StableDiffusionPipeline(
    vae=vae,
    unet=UNet2DConditionModel.from_pretrained("unet"),
    scheduler=EulerAncestralDiscreteScheduler.from_config(noising.config),
    requires_safety_checker=False,
    **absent,
).to(device)
pipeline.load_lora_weights("lora")
pipeline.set_progress_bar_config(disable=True)


def sample(generator):
    prompts = {"prompt_embeds": captions[:1], "negative_prompt_embeds": captions[1:2]}
    options = {"num_inference_steps": 3, "guidance_scale": 2.0, "output_type": "np"}
    return pipeline(**prompts, **options, generator=generator).images.flatten().tolist()


results = {"device": pipeline.device.type, "image": sample(torch.Generator().manual_seed(1))}
results["by_seed"] = [sample(torch.Generator(device).manual_seed(seed)) for seed in (1, 2, 1)]
print(json.dumps(results))
