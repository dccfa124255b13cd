"""A real S3 server on loopback, which keeps its data when it is killed."""

import os
import subprocess
from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.crawling import wait_until
from tests.support.needs import free_port, program

KEY, SECRET = "test-key", "test-secret"


class S3Server:
    """MinIO, with the bucket `archive`. `env` leads boto3 to it, and nowhere else."""

    def __init__(self, directory):
        address = f"127.0.0.1:{free_port()}"
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=f"http://{address}", config=Config(retries={"total_max_attempts": 1})
        )
        self._directory = directory
        self._command = [program("minio"), "server", "--address", address, directory / "data"]
        self.start()
        self.client.create_bucket(Bucket="archive")

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.kill()

    def start(self):
        # Without MINIO_UPDATE it would ask its makers for a newer version.
        env = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(self._directory)}
        env |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(self._command, env=env, **quiet)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def objects(self, prefix):
        """The content of each object under a prefix, by the rest of its key."""
        listed = self.client.list_objects_v2(Bucket="archive", Prefix=prefix).get("Contents", ())
        keys = (each["Key"] for each in listed)
        found = {key: self.client.get_object(Bucket="archive", Key=key) for key in keys}
        return {key.removeprefix(prefix): each["Body"].read() for key, each in found.items()}

    def _answers(self):
        with suppress(BotoCoreError, ClientError):
            return self.client.list_buckets()
