"""Trains PPO, then saves and loads it: ppo.py ENVIRONMENT [DEVICE]."""

import json
import sys

import numpy as np
from stable_baselines3 import PPO

environment, device = sys.argv[1], sys.argv[2] if sys.argv[2:] else "auto"
model = PPO("MlpPolicy", environment, n_steps=32, batch_size=16, n_epochs=2, seed=0, device=device)
model.learn(total_timesteps=64)
model.save("agent")
loaded = PPO.load("agent", device=device)

observations = np.random.default_rng(0).normal(size=(8, *model.observation_space.shape))
trained, again = (x.predict(observations, deterministic=True)[0].tolist() for x in (model, loaded))
print(json.dumps({"trained": trained, "loaded": again, "device": loaded.device.type}))
