import gc
import os
import signal
from pathlib import Path

import hypothesis
import jax
import pytest

jax.config.update("jax_num_cpu_devices", 4)
# Inputs are tiny, so optimising machine code would take far longer than running it.
jax.config.update("jax_disable_most_optimizations", True)
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # for the processes that tests start
if jax.__version__.startswith("0.10."):  # XLA aborts on a flag that it no longer knows
    flags = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
    os.environ.setdefault("XLA_FLAGS", flags)
gc.set_threshold(100_000)  # JAX's caches make each full collection slow
# A shell's background job ignores Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)
hypothesis.settings.register_profile(
    "quick", max_examples=15, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="session")
def real_data():
    if "GNF_JAX_DATA" not in os.environ:
        pytest.skip("set GNF_JAX_DATA to a folder of the real data sets")
    return Path(os.environ["GNF_JAX_DATA"])


@pytest.fixture
def compilations():
    """A list that grows by one whenever XLA compiles."""
    events = []

    def listen(name, duration, **_):
        if name == "/jax/core/compile/backend_compile_duration":
            events.append(name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)
