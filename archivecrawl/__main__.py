from archivecrawl.tools.cli import main

main(prog_name="archivecrawl")
