"""What a link costs to judge against 100,000 prefixes, beside ten."""

import random
import time

from archivecrawl.rules import Subject
from tests.support.jobs import scope_from

LINKS = 50_000
ROUNDS = 7
MOST = 2.0


def sites(count):
    chance = random.Random(count)
    return [f"www.{chance.getrandbits(40):x}.is" for _ in range(count)]


def links(known):
    """As a crawl meets them: fifty to a page, most of them on its site and the rest anywhere."""
    chance, strangers = random.Random(0), sites(LINKS)
    for _ in range(LINKS // 50):
        own = chance.choice(known)
        for number in range(50):
            host = own if number < 40 else strangers.pop()
            yield Subject(f"https://{host}/news/{chance.getrandbits(20)}/story.html", "LL")


def microseconds(scope, subjects):
    started = time.process_time()
    accepted = sum(scope.judge(subject).accepted for subject in subjects)
    elapsed = time.process_time() - started
    assert accepted == LINKS * 4 // 5
    return elapsed / LINKS * 1e6


def main():
    trials = {}
    for count in (10, 100_000):
        known = sites(count)
        trials[count] = scope_from("\n".join(f"+{site}/news/" for site in known)), [*links(known)]
    rounds = [[microseconds(*trial) for trial in trials.values()] for _ in range(ROUNDS)]
    few, many = map(min, zip(*rounds, strict=True))
    print(f"10 prefixes: {few:.2f} µs a link; 100,000: {many:.2f} µs; ratio {many / few:.2f}")
    assert many / few < MOST


if __name__ == "__main__":
    main()
