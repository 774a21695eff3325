"""`python -m vrf_fast` is `vrf`."""

from vrf_fast.cli.main import main

main()
