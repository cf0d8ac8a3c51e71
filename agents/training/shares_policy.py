"""Stable-Baselines3's policy for split batches. Import this only once the `rl` extra is there."""

from typing import Any

from torch import Tensor

from agents.rl.sb3.symmetric import SymmetricPolicy


class SharesPolicy(SymmetricPolicy):
    """Its action is each arm's score with normal noise. A saved agent plays without the noise."""

    GAIN = 4.0  # on the last layer: good play needs scores that are far apart

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        return super()._get_action_dist_from_latent(self.GAIN * latent_pi)
