from gnf_jax.cli import main

main()
