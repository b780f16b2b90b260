from tilebench.cli import main

main()
