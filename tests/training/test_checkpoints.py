import os
import re
import resource
import signal
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import gnf_jax as gj
from gnf_jax.training import Checkpoints, Interrupted
from tests.helpers import assert_close
from tests.training.toys import TARGETS, bowl

KEY = jax.random.key(0)
OPTIONS = {"steps": 200, "chunk_steps": 5}


def long_fit(folder=None):
    """Saves after every chunk, so that nearly all of its time is spent writing."""
    return gj.fit(
        bowl(0.001, 100), TARGETS, KEY, checkpoints=folder and Checkpoints(folder, 0), **OPTIONS
    )


def long_study(folder=None):
    trials, checkpoints = {"rate": [0.001, 0.002, 0.003]}, folder and Checkpoints(folder, 0)
    return gj.study(
        bowl, TARGETS, trials, group_size=2, checkpoints=checkpoints, steps=100, chunk_steps=5
    )


def kill_while_writing(function, folder, after):
    code = f"from tests.training.test_checkpoints import *; {function}({str(folder)!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            while process.poll() is None:
                names = " ".join(name for _, folders, _ in os.walk(folder) for name in folders)
                if any(int(n) > after for n in re.findall(r"checkpoint_(\d+)\S*tmp", names)):
                    break
                time.sleep(0.002)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_killed_run_resumes_bit_for_bit(tmp_path):
    for after in (0, 12):
        kill_while_writing("long_fit", tmp_path, after)
    steps = []
    options = {"checkpoints": tmp_path, "callback": lambda step, _: steps.append(step), **OPTIONS}
    resumed, whole = gj.fit(bowl(0.001, 100), TARGETS, KEY, **options), long_fit()
    assert steps[0] > 60
    assert_close((resumed[:2], resumed.history["loss"]), (whole[:2], whole.history["loss"]), 0)


def test_a_killed_study_resumes_bit_for_bit(tmp_path):
    kill_while_writing("long_study", tmp_path, 5)
    resumed, whole = long_study(tmp_path), long_study()
    assert resumed.table.equals(whole.table)
    assert_close(resumed.best_state, whole.best_state, 0)


def interrupt(folder, at):
    def press(step, _):
        if step == at:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted) as caught:
        gj.fit(bowl(0.001, 100), TARGETS, KEY, checkpoints=folder, callback=press, **OPTIONS)
    return caught.value.result


def test_ctrl_c_saves_and_hands_over_the_result(tmp_path):
    assert interrupt(tmp_path, 20).steps == 20
    assert interrupt(tmp_path, 25).steps == 25
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"data": TARGETS._replace(valid=np.zeros(3))}, "the data"),
        ({"key": jax.random.key(1)}, "the key"),
        ({"steps": 300}, "steps changed from 200 to 300"),
        ({"algorithm": bowl(0.0011, 100)}, "the model or optimiser"),
        (
            {
                "algorithm": bowl(0.001, 100)._replace(
                    init=lambda key, data: bowl(0.001, 100).init(KEY, data)
                )
            },
            "the model",
        ),
    ],
)
def test_a_change_is_refused_by_name(tmp_path, change, name):
    interrupt(tmp_path, 5)
    arguments = {"algorithm": bowl(0.001, 100), "data": TARGETS, "key": KEY, **OPTIONS, **change}
    with pytest.raises(gj.InputError, match=name):
        gj.fit(**arguments, checkpoints=tmp_path)


def fit_without_space(folder):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    long_fit(folder)


def test_a_failed_write_leaves_the_last_checkpoint_good(tmp_path):
    interrupt(tmp_path, 100)
    code = f"from tests.training.test_checkpoints import *; fit_without_space({str(tmp_path)!r})"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Could not write a checkpoint" in failed.stderr
    resumed = interrupt(tmp_path, 105)
    assert_close(resumed.history["loss"], long_fit().history["loss"][:105], 0)
