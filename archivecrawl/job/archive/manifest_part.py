"""Adds finished WARCs to the job's manifest."""

from archivecrawl.job.archive.manifest import manifest_line, manifest_path, read_manifest, sha256_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import replacing
from archivecrawl.job.state.layout import MAIN
from archivecrawl.job.state.lock import in_turn


def add_to_manifest(folder: JobFolder, warc: str, digest: str = "", worker: str = MAIN) -> None:
    """Blocks. The file is read if its digest is not given. A digest once entered stays."""
    if warc in read_manifest(folder):
        return
    line = manifest_line(warc, digest or sha256_of(folder.warcs / warc)).encode()
    with in_turn(folder.state / "manifest.lock"):
        path = manifest_path(folder, worker)
        earlier = path.read_bytes().rstrip(b"\r\n") if path.exists() else b""
        with replacing(path) as file:
            file.write(earlier + b"\n" + line if earlier else line)
