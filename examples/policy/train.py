#!/usr/bin/env python3
"""Train a policy for the pendulum of pendulum-policy.toml by reinforcement learning, and export it beside this script.

Needs: pip install stable-baselines3 onnx onnxscript
"""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env

MASS, LENGTH, GRAVITY, FRICTION, TORQUE = 0.15, 0.5, 9.81, 0.05, 0.5
PERIOD, SUBSTEPS, TICKS = 0.02, 4, 100
SPEED = 8.0


class Pendulum(gymnasium.Env):
    """Upright at theta = 0. An episode ends when the state leaves its range."""

    observation_space = gymnasium.spaces.Box(-2, 2, (3,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def observe(self) -> np.ndarray:
        return np.array([np.cos(self.theta), np.sin(self.theta), self.omega / SPEED], dtype=np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        # Mostly on the way up, where the weak motor has a chance.
        self.theta = self.np_random.uniform(-2, 2)
        self.omega = float(np.clip(-4 * self.theta + self.np_random.uniform(-3, 3), -SPEED, SPEED))
        self.tick = 0
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        for _ in range(SUBSTEPS):
            moment = MASS * GRAVITY * LENGTH * np.sin(self.theta) - FRICTION * self.omega + TORQUE * float(action[0])
            self.omega += moment / (MASS * LENGTH**2) * PERIOD / SUBSTEPS
            self.theta += self.omega * PERIOD / SUBSTEPS
        self.tick += 1
        is_lost = abs(self.theta) > np.pi or abs(self.omega) > SPEED
        reward = np.exp(-2 * abs(self.theta)) - 0.002 * self.omega**2 - 0.05 * float(action[0]) ** 2
        return self.observe(), reward, bool(is_lost), self.tick >= TICKS, {}


class Deterministic(torch.nn.Module):
    """The actor without its exploration."""

    def __init__(self, agent: SAC) -> None:
        super().__init__()
        self.actor = agent.policy.actor

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.actor(observation, deterministic=True)


def main() -> None:
    torch.set_num_threads(1)
    agent = SAC("MlpPolicy", make_vec_env(Pendulum, 4), 1e-3, gamma=0.98, policy_kwargs={"net_arch": [64, 64]}, seed=0)
    agent.learn(60_000)
    path = Path(__file__).with_name("pendulum-policy.onnx")
    torch.onnx.export(Deterministic(agent).eval(), (torch.zeros(1, 3),), path, dynamo=False, input_names=["observation"])


if __name__ == "__main__":
    main()
