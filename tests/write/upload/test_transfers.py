"""`archivecrawl upload` on made-up WARCs: nothing is lost, overwritten or taken on trust."""

import hashlib
import shutil

import pytest

from archivecrawl.job.archive.manifest import add_to_manifest, manifest_path
from archivecrawl.job.archive.uploads import only_in_storage, read_uploads
from archivecrawl.job.folder import JobFolder
from archivecrawl.write.upload import destinations, transfers
from archivecrawl.write.upload.folder import FolderDestination
from tests.support.commands import run

REMOVE = "-supload.remove_local=true"


@pytest.fixture
def job(tmp_path):
    folder = JobFolder(tmp_path / "job")
    for directory in (folder.warcs, folder.state):
        directory.mkdir(parents=True)
    folder.config_file.write_text('[upload]\nto = "../vault/"')
    for name in "abc":
        (folder.warcs / f"{name}.warc.gz").write_text(name)
        add_to_manifest(folder, f"{name}.warc.gz")
    return folder


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


def contents(directory):
    return {path.name[0]: path.read_text() for path in directory.iterdir()}


def test_a_damaged_file_and_a_strangers_copy_stay_as_they_are(job, vault):
    (job.warcs / "a.warc.gz").write_text("damaged")
    vault.mkdir()
    (vault / "b.warc.gz").write_text("another job's")

    code, output = run("upload", job.path, REMOVE)

    assert code == 1
    assert "a.warc.gz was not uploaded: its SHA-256 is not the manifest's" in output
    assert f"{vault}/b.warc.gz is there already, with other content" in output
    assert contents(vault) == {"b": "another job's", "c": "c"}
    assert contents(job.warcs) == {"a": "damaged", "b": "b"}
    assert list(only_in_storage(job)) == ["c.warc.gz"]


def test_a_copy_that_arrives_damaged_is_not_counted_or_kept(job, vault, monkeypatch):
    vault.mkdir()
    monkeypatch.setattr(FolderDestination, "put", lambda _, local: (vault / local.name).touch())

    code, output = run("upload", job.path, REMOVE)

    assert (code, read_uploads(job), contents(vault)) == (1, [], {})
    assert "did not have its checksum" in output
    assert len(contents(job.warcs)) == 3


def test_a_copy_is_verified_again_before_a_removal_and_when_it_is_restored(job, vault):
    assert run("upload", job.path)[0] == 0
    (vault / "a.warc.gz").unlink()
    assert run("upload", job.path, REMOVE)[0] == 0
    assert (contents(job.warcs), contents(vault)) == ({}, {"a": "a", "b": "b", "c": "c"})

    (vault / "b.warc.gz").write_text("rotten")
    assert run("upload", job.path, "--restore", "c.warc.gz")[0] == 0
    assert contents(job.warcs) == {"c": "c"}
    code, output = run("upload", job.path, "--restore")
    assert (code, contents(job.warcs)) == (1, {"a": "a", "c": "c"})
    assert "b.warc.gz was not restored" in output


def test_a_rewritten_warc_replaces_its_own_copy_and_a_torn_line_is_made_again(job, vault):
    run("upload", job.path)
    record, manifest = job.path / "uploads.jsonl", manifest_path(job)
    record.write_bytes(record.read_bytes()[:-20])
    (job.warcs / "a.warc.gz").write_text("erased")
    old, new = (hashlib.sha256(text).hexdigest() for text in (b"a", b"erased"))
    manifest.write_text(manifest.read_text().replace(old, new))

    code, output = run("upload", job.path)

    assert (code, contents(vault)["a"]) == (0, "erased")
    assert f"Replaced {vault}/a.warc.gz" in output
    assert [upload.name[0] for upload in read_uploads(job)] == ["a", "b", "a", "c"]


def test_the_record_of_copies_is_read_again_only_when_another_process_adds_to_it(job, monkeypatch):
    one, other = (transfers.Transfers(job, "../vault", print) for _ in range(2))
    reads = []
    monkeypatch.setattr(transfers, "read_uploads", lambda f: reads.append(f) or read_uploads(f))

    assert one.upload("a.warc.gz", remove=False) and one.upload("b.warc.gz", remove=False)
    assert len(reads) == 1
    assert other.upload("c.warc.gz", remove=False)
    assert [one.upload(f"{name}.warc.gz", remove=False) for name in "abc"] == [None] * 3


def test_a_folder_that_has_gone_is_not_made_again(job, vault):
    run("upload", job.path, "a.warc.gz")
    shutil.rmtree(vault)
    code, output = run("upload", job.path, REMOVE)
    assert (code, vault.exists(), len(contents(job.warcs))) == (1, False, 3)
    assert "the folder is gone" in output


def test_a_link_to_a_warc_is_no_copy_of_it(job, vault):
    vault.mkdir()
    (vault / "a.warc.gz").symlink_to(job.warcs / "a.warc.gz")
    assert run("upload", job.path, REMOVE)[0] == 1
    assert contents(job.warcs) == {"a": "a"}


@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("warcs", "the job's own folder of WARCs"),
        ("job.toml", "is a file"),
        ("", "set `to` under [upload]"),
        ("s3://key:hunter2@bucket/prefix", "AWS_ACCESS_KEY_ID"),
        ("s3:/bucket", 'expected "s3://bucket/prefix"'),
        ("https://bucket.test/", 'expected "s3://bucket/prefix"'),
        ("s3://bucket", 'pip install "archivecrawl[s3]"'),
    ],
)
def test_a_destination_that_cannot_work_is_refused(job, monkeypatch, to, message):
    monkeypatch.setattr(destinations, "find_spec", lambda name: None)
    code, output = run("upload", job.path, f"-supload.to={to}")
    assert (code, output.count("\n")) == (2, 1)
    assert message in output
    assert "hunter2" not in output
