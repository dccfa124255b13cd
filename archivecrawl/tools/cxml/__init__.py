"""Imports a Heritrix job: its crawler-beans.cxml becomes a job.toml and a seeds.txt.

`spring/` reads the beans. `processors.py` translates them, by the table in `settings.py` and the
rules in `rules.py`, and `sheets.py` does so again for each sheet. `leftovers.py` accounts for
whatever was not read, so that nothing is dropped in silence.
"""

from archivecrawl.tools.cxml.importer import import_job as import_job
from archivecrawl.tools.cxml.report import ImportReport as ImportReport
