from featsmith.cli import main

main()
