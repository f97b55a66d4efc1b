from weakloc.cli import main

main()
