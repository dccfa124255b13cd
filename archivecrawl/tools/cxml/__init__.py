"""Imports a Heritrix job: its crawler-beans.cxml becomes a job.toml and a seeds.txt.

`spring/` reads the beans. `processors.py` translates them by the table in `settings.py`, and
`scope.py` by the one in `rules.py`. `sheets.py` has both done again for each sheet. `leftovers.py`
accounts for whatever was not read, so that nothing is dropped in silence.
"""

from archivecrawl.tools.cxml.importer import import_job as import_job
from archivecrawl.tools.cxml.report import ImportReport as ImportReport
