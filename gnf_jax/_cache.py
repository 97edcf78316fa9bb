"""The user's cache folder. The command line needs it before JAX is imported."""

from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Return where downloads and compiled code are kept."""
    return platformdirs.user_cache_path("gnf_jax")
