"""The command line that a run began with still holds when the run is resumed."""

import json
from typing import Any

from archivecrawl.job.folder import JobFolder

#: In a run's folder: the `ARCHIVE_` settings of its command line.
COMMAND_LINE = "command-line.json"


def resumed_settings(folder: JobFolder, wanted: str) -> dict[str, Any]:
    """Those of the run that a crawl is about to resume; none if it will begin a new one."""
    try:
        latest = json.loads(folder.latest_run_file.read_bytes())
        resumes = wanted == "resume" or (not wanted and not latest["finished"])
        settings = dict(json.loads((folder.runs / latest["run"] / COMMAND_LINE).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # if the state is damaged, opening the run will say so
    if latest["finished"]:
        # To reopen a run is to ask for more than its limits allowed.
        settings = {name: value for name, value in settings.items() if "_LIMITS_" not in name}
    return settings if resumes else {}
