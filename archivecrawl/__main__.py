from archivecrawl.cli import main

main(prog_name="archivecrawl")
