"""`python -m limno`."""

from limno.cli import main

main()
