from tinytriton.cli import main

main()
