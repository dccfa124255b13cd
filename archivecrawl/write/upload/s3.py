"""An S3 bucket as the destination, through boto3 and its usual variables and files."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from hashlib import md5, sha256
from pathlib import Path
from typing import Any, BinaryIO

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

#: A file of this size or more goes up in parts of this size.
PART_BYTES = 16 << 20

_CHUNK = 1 << 20
_CLIENT = Config(
    connect_timeout=10, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 2}
)
# boto3's own threads would keep a stopped crawl from exiting.
_TRANSFER = TransferConfig(
    multipart_threshold=PART_BYTES,
    multipart_chunksize=PART_BYTES,
    use_threads=False,
    preferred_transfer_client="classic",
)

# At Scrapy's default level, DEBUG, botocore logs each request with its key and session token.
logging.getLogger("botocore").setLevel(logging.WARNING)


class S3Destination:
    """Verifies a copy by the ETag that the server computed, or else by reading it back."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._bucket, _, self._prefix = f"{url}/".removeprefix("s3://").partition("/")

    def put(self, local: Path) -> None:
        with _as_os_error():
            if local.stat().st_size >= PART_BYTES:
                self._abort_earlier_parts(local.name)
            self._client.upload_file(
                Filename=str(local),
                ExtraArgs={"ContentType": "application/warc"},
                Config=_TRANSFER,
                **self._object(local.name),
            )

    def sha256_of_copy(self, local: Path) -> str | None:
        with _as_os_error():
            try:
                head = self._client.head_object(**self._object(local.name))
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                    return None
                raise
        etag, digest = _etag_and_sha256(local)
        if head.get("ETag", "").strip('"') == etag:
            return digest
        # An ETag is something else under SSE-KMS, on some servers, and with other sizes of part.
        stored = sha256()
        for chunk in self._chunks(local.name):
            stored.update(chunk)
        return stored.hexdigest()

    def download(self, name: str, file: BinaryIO) -> None:
        file.writelines(self._chunks(name))

    def remove(self, name: str) -> None:
        with _as_os_error():
            self._client.delete_object(**self._object(name))

    @cached_property
    def _client(self) -> Any:
        return boto3.Session().client("s3", config=_CLIENT)

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _chunks(self, name: str) -> Iterator[bytes]:
        with _as_os_error(), closing(self._client.get_object(**self._object(name))["Body"]) as body:
            yield from body.iter_chunks(_CHUNK)

    def _abort_earlier_parts(self, name: str) -> None:
        """The parts that a killed upload left would be stored, and billed, for ever."""
        key = self._prefix + name
        with suppress(ClientError):  # the key may lack the right to
            found = self._client.list_multipart_uploads(Bucket=self._bucket, Prefix=key)
            for upload in found.get("Uploads", ()):
                if upload["Key"] == key:
                    place = self._object(name)
                    self._client.abort_multipart_upload(UploadId=upload["UploadId"], **place)


def _etag_and_sha256(path: Path) -> tuple[str, str]:
    """Both from one reading. An ETag is the file's MD5, or that of its parts' MD5s."""
    whole, parts = sha256(), []
    with path.open("rb") as file:
        while part := file.read(PART_BYTES):
            whole.update(part)
            parts.append(md5(part, usedforsecurity=False).digest())
        joined = b"".join(parts)
        if file.tell() < PART_BYTES:
            return joined.hex(), whole.hexdigest()
    return f"{md5(joined, usedforsecurity=False).hexdigest()}-{len(parts)}", whole.hexdigest()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError, ValueError) as error:
        raise OSError(str(error)) from None
