"""The one image that the sandbox can pull: TensorBoard and its Python, from conda-forge."""

import asyncio
from pathlib import Path

from launcher import programs
from launcher.errors import LaunchError
from sandbox.fleet import Json

TENSORBOARD = "tensorboard"

_pulling = asyncio.Lock()


def is_tensorboard(container: Json) -> bool:
    return container["name"] == TENSORBOARD or TENSORBOARD in container["image"]


async def pull_tensorboard() -> Path:
    async with _pulling:
        folder = await asyncio.to_thread(programs.environment, TENSORBOARD)
    if folder is None:
        raise LaunchError(f"{programs.CHANNEL} has no TensorBoard for this machine.")
    return folder
