"""Phrases that the report's page shares with the console and the terminal."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def began(run: str) -> str:
    return f"{run[:4]}-{run[4:6]}-{run[6:8]} {run[8:10]}:{run[10:12]}:{run[12:]} UTC"
