from arcsweep.cli import main

main()
