"""A pretrained image model of Transformers, as a function from patches to vectors."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.support.errors import InputError, require
from suffice.support.progress import track

# A patch is resized to a side within these. A transformer makes little of under six tokens a side,
# and the time grows with the area. Part of the model format.
_LEAST_SIDE, _MOST_SIDE = 84, 112


class PretrainedModel:
    """Encodes patches x height x width x channels, whose values run from 0 to 1."""

    def __init__(self, name: str) -> None:
        self._torch = torch = require("torch", "pretrained", "A pretrained encoder")
        transformers = require("transformers", "pretrained", "A pretrained encoder")
        try:
            with track(f"Loading {name}", None), _quiet(transformers.logging):
                # Each of these arguments keeps a repository from naming code to run.
                model = transformers.AutoModel.from_pretrained(
                    name, trust_remote_code=False, use_safetensors=True, attn_implementation="eager"
                )
                model = getattr(model, "vision_model", model)  # The image half of CLIP and its kin.
                if "pixel_values" not in (taken := signature(model.forward).parameters):
                    raise ValueError("it is not a model of images")
                settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
        except (OSError, ValueError, ImportError) as error:
            raise InputError(
                f"The encoder {name!r} cannot be loaded. Give the name or the folder of an image "
                "model with safetensors weights, such as 'facebook/dinov2-small'. A name needs the "
                f"network the first time. The cause: {' '.join(str(error).split())}"
            ) from error
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.to(self._device, torch.float32).eval()
        self._options = dict.fromkeys({"interpolate_pos_encoding"} & taken.keys(), True)
        self._mean, self._deviation = (
            torch.tensor(settings.get(key, 0.5), device=self._device).reshape(-1, 1, 1)
            for key in ("image_mean", "image_std")
        )

    def __call__(self, patches: NDArray[np.float32]) -> NDArray[np.float32]:
        torch, token = self._torch, getattr(self._model.config, "patch_size", 1)
        side = token * round(np.clip(patches.shape[1], _LEAST_SIDE, _MOST_SIDE) / token)
        colours = patches[..., :3] if patches.shape[3] >= 3 else patches[..., [0, 0, 0]]
        with torch.inference_mode():
            pixels = torch.from_numpy(colours).to(self._device).permute(0, 3, 1, 2)
            pixels = torch.nn.functional.interpolate(pixels, side, mode="bilinear", antialias=True)
            pixels = (pixels - self._mean) / self._deviation
            states = self._model(pixel_values=pixels, **self._options).last_hidden_state
            # The pooler is not used, because a classifier's checkpoint leaves it at random.
            if states.ndim == 4:
                return np.asarray(states.mean(dim=(2, 3)).cpu())
            return np.asarray(torch.hstack([states[:, 0], states[:, 1:].mean(dim=1)]).cpu())


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide Transformers' bars, and its report on unused heads, which would read as a fault."""
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
