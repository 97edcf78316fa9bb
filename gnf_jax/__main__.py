from gnf_jax.cli import run

run()
