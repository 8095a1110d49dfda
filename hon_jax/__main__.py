from hon_jax.cli import main

main()
