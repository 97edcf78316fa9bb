import json
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.sharding import Mesh

import gnf_jax as gj
from gnf_jax.training.loop import _compiled
from gnf_jax.training.run import advance, start
from tests.helpers import assert_close
from tests.training import toys

KEY = jax.random.key(0)


@pytest.fixture
def mesh():
    return Mesh(np.reshape(jax.devices("cpu"), (2, 2)), ("x", "y"))


@pytest.mark.parametrize("method", [toys.grevnet, toys.density, toys.generator])
def test_data_parallel_training_matches_one_device(float64, mesh, method):
    algorithm, data = method(), toys.data_for(method)
    spread = gj.fit(algorithm, data, KEY, steps=10, mesh=mesh)
    single = gj.fit(algorithm, data, KEY, steps=10, batches_per_step=4)
    assert_close(
        (spread.history["loss"], spread.best_score),
        (single.history["loss"], single.best_score),
        1e-8,
    )


@pytest.mark.parametrize(("method", "data"), [(toys.bowl, toys.TARGETS), (toys.lds, None)])
def test_trials_across_devices_match_one_device(float64, mesh, method, data):
    arguments = method, data or toys.data_for(method), {"rate": [0.01, 0.02, 0.05], "seed": [0, 1]}
    spread, single = (gj.study(*arguments, steps=20, mesh=where) for where in (mesh, None))
    assert_close(spread.table.score.to_numpy(), single.table.score.to_numpy())
    assert_close(spread.best_state, single.best_state, 1e-8)


def results(mesh=None, folder=None):
    algorithm, data = toys.grevnet(), toys.data_for(toys.grevnet)
    options = {"steps": 10, "batches_per_step": 2, "mesh": mesh, "checkpoints": folder}
    fitted, resumed = (gj.fit(algorithm, data, KEY, **options) for _ in range(2))
    study = gj.study(toys.bowl, toys.TARGETS, {"rate": [0.01, 0.02, 0.05]}, steps=20, mesh=mesh)
    return [*fitted.history["loss"].tolist(), float(resumed.best_score), *study.table.score]


HOST = """
import json, sys, jax
address, number, folder = sys.argv[1:]
jax.config.update("jax_platforms", "cpu")
jax.distributed.initialize(
    address, 2, int(number), coordinator_bind_address=address, cluster_detection_method="deactivate"
)
from tests.training.test_devices import results
print(json.dumps(results(jax.make_mesh((2,), ("hosts",)), folder)))
"""


def test_two_processes_match_one(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    commands = ([sys.executable, "-c", HOST, address, str(i), str(tmp_path)] for i in range(2))
    hosts = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    try:
        outputs = [host.communicate(timeout=300)[0] for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    expected = results()
    for output in outputs:
        assert_close(json.loads(output.splitlines()[-1]), expected, 1e-3)


@pytest.mark.parametrize("method", [*toys.METHODS, toys.autoencoder])
def test_chunks_lower_for_accelerators_without_the_host(method):
    options = {"flow_steps": 1} if method is toys.generator else {}
    algorithm, data = method(**options), toys.data_for(method)
    run = jax.eval_shape(lambda data: start(algorithm, KEY, data), data)
    flat, structure = jax.tree.flatten((run, data))

    def chunk(*flat):
        run, data = jax.tree.unflatten(structure, flat)
        return jax.tree.leaves(
            advance(algorithm, run, jax.random.key(0), data, np.arange(5, dtype="int32"), (5, 5, 5))
        )

    program = jax.export.export(jax.jit(chunk), platforms=["cuda", "tpu"])(*flat).mlir_module()
    assert "stablehlo.while" in program
    assert not any(word in program for word in ("callback", "cpu_csr", "stablehlo.send", "outfeed"))


def test_chunks_transfer_nothing_and_donate_their_state():
    start_fn, chunk_fn = _compiled(toys.grevnet())
    data = toys.data_for(toys.grevnet)
    run, rest = (
        start_fn(KEY, data),
        jax.device_put((np.arange(5, dtype="int32"), tuple(np.int32([9, 9, 2])))),
    )
    run, _ = chunk_fn(0)(run, KEY, data, *rest)
    with jax.transfer_guard("disallow"):
        jax.block_until_ready(chunk_fn(0)(run, KEY, data, *rest))
    assert all(leaf.is_deleted() for leaf in jax.tree.leaves(run.state))
