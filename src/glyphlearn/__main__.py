from glyphlearn.cli import main

main()
