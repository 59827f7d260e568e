from bayesq.cli.main import main

main()
