from rumorfield.cli import main

main()
