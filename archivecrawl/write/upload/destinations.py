"""Chooses the destination that `upload.to` names."""

from importlib.util import find_spec
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.uploads import current_copies, destination_url
from archivecrawl.job.folder import JobFolder
from archivecrawl.write.upload.folder import FolderDestination
from archivecrawl.write.upload.protocol import Destination


def check_destination(folder: JobFolder, to: str) -> None:
    """Raises JobError for a destination that could never be used. It does not contact it."""
    if not to:
        return
    url = destination_url(folder, to)
    if url.startswith("s3://"):
        if not find_spec("boto3"):
            raise JobError('upload.to: S3 needs the extra `s3`: pip install "archivecrawl[s3]"')
    elif Path(url).resolve() == folder.warcs.resolve():
        raise JobError(f"upload.to: {url} is the job's own folder of WARCs. Name another.")
    elif Path(url).is_file():
        raise JobError(f"upload.to: {url} is a file. Name a folder.")


def open_destination(folder: JobFolder, to: str) -> Destination:
    check_destination(folder, to)
    url = destination_url(folder, to)
    if not url.startswith("s3://"):
        return FolderDestination(url, may_create=not current_copies(folder, url))
    from archivecrawl.write.upload.s3 import S3Destination  # boto3 is an extra, and slow to import

    return S3Destination(url)
