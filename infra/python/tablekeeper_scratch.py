"""A scratch folder in S3 that tablekeeper's cleaner leaves alone for as long as this process lives.

    with open_scratch_session(boto3.client("s3"), "s3://lake/tmp/") as session:
        frame.write.parquet(session.data.location)
        session.check()

The manual is docs/reference/scratch.md, and the protocol is in docs/internals/leases.md.
"""

from __future__ import annotations

import base64
import getpass
import hashlib
import json
import logging
import math
import os
import random
import re
import socket
import threading
import time
import unicodedata
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, TypeVar

from botocore.exceptions import BotoCoreError, ClientError

__all__ = ["Folder", "LeaseLost", "ScratchError", "ScratchSession", "open_scratch_session"]

_LONGEST_TTL_SECONDS = 7 * 24 * 3600
_MOST_MARKER_BYTES = 64 * 1024
_MOST_ROUNDS = 10
_UNFIT_FOR_XML = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\ufffe\uffff]")
_REQUEST_ERRORS = (BotoCoreError, ClientError, OSError)
_CONDITION = "TablekeeperCondition"

_T = TypeVar("_T")


class ScratchError(Exception):
    """A session could not be opened, checked or ended."""


class LeaseLost(ScratchError):
    """The session's files may be deleted at any moment. Stop writing, and do not rely on them."""


class Folder(NamedTuple):
    """A folder in S3. The location and the prefix end in a slash."""

    location: str
    bucket: str
    prefix: str


def open_scratch_session(
    s3: Any,
    root: str,
    *,
    user: str | None = None,
    holder: str | None = None,
    ttl_seconds: int = 900,
    max_age_seconds: int | None = None,
    on_lost: Callable[[], object] | None = None,
) -> ScratchSession:
    """Opens a session, and renews its lease in a thread that does not keep the process alive.

    s3: your boto3 client. It is never closed.
    root: one of the cleaner's SCRATCH_ROOTS, as s3://bucket/prefix/.
    user: the folder between the root and the session. By default, the operating system's user name.
    holder: the name by which clean-scratch can pick this process's sessions. By default, the host name.
    ttl_seconds: how long the session outlives its last renewal.
    max_age_seconds: how long after opening the lease is lost, even though this process lives. By default, no limit.
    on_lost: called once with no arguments, in the renewing thread, if the lease is lost while the session is open.
    """
    if not hasattr(s3, "put_object") or not isinstance(root, str):
        raise ValueError('Pass your client and a root: open_scratch_session(boto3.client("s3"), "s3://bucket/tmp/").')
    bucket, prefix = _read_root(root)
    user = _system_user() if user is None else user
    holder = socket.gethostname() if holder is None else holder
    if not isinstance(user, str) or "/" in user or _has_category(user, "Cc", "Cs") or user.strip() in ("", ".", ".."):
        raise ValueError(f"The user {user!r} must be one folder name. Give a plain name without a slash.")
    if not isinstance(holder, str) or not holder.strip() or len(holder) > 256:
        raise ValueError("The holder must be a name of 1 to 256 characters.")
    if type(ttl_seconds) is not int or not 1 <= ttl_seconds <= _LONGEST_TTL_SECONDS:
        raise ValueError(f"The TTL must be a whole number of seconds from 1 to {_LONGEST_TTL_SECONDS}.")
    if max_age_seconds is not None and (type(max_age_seconds) is not int or max_age_seconds < 1):
        raise ValueError("The maximum age must be a whole number of seconds, 1 or more. For no limit, leave it out.")
    if on_lost is not None and not callable(on_lost):
        raise ValueError("on_lost must be a function. Pass the function itself, without calling it.")

    _allow_conditions(s3)
    prefix += f"{user}/{uuid.uuid4()}/"
    lease = _Lease(s3, bucket, f"{prefix}inuse.lck", holder.strip(), ttl_seconds, max_age_seconds or math.inf)
    try:
        lease.acquire(on_lost)
    except _REQUEST_ERRORS as error:
        raise ScratchError(
            f"No session could be opened under {root} ({error}). Check the bucket's name and the client's "
            "credentials, which need s3:PutObject, s3:GetObject and s3:ListBucket there."
        ) from error
    return ScratchSession(s3, bucket, prefix, lease)


class ScratchSession:
    """What open_scratch_session returns. Leaving its `with` block closes it.

    The session belongs to the process that opened it. A fork does not copy the renewing thread, so in the child
    check() raises ScratchError, `lost` is not updated, and close() and release() do nothing. The child can write to
    `data` for as long as the parent keeps the session open.
    """

    def __init__(self, s3: Any, bucket: str, prefix: str, lease: _Lease) -> None:
        self.location = f"s3://{bucket}/{prefix}"
        self.bucket = bucket
        self.prefix = prefix
        #: For the job's files. The session's own folder also holds the marker, which an overwrite would delete.
        self.data = Folder(f"{self.location}data/", bucket, f"{prefix}data/")
        #: Set when the lease is lost, and before the cleaner could take the expired lease. Stop writing then.
        self.lost = lease.lost
        self._s3 = s3
        self._lease = lease
        self._pid = os.getpid()
        self._once = threading.Lock()

    def check(self) -> None:
        """Raises LeaseLost unless the lease holds. Unlike `lost`, it is right even just after a pause."""
        if os.getpid() != self._pid:
            raise ScratchError(
                f"The session {self.location} belongs to process {self._pid}, and a fork cannot see its renewals. "
                "Call check() in that process, or open another session in this one."
            )
        self._lease.check()

    def close(self) -> None:
        """Deletes the session, or else releases it for the cleaner to finish. Finish your own writes first."""
        self._end(delete=True)

    def release(self) -> None:
        """Ends the lease without deleting anything. The cleaner removes the session on its next run."""
        self._end(delete=False)

    def __enter__(self) -> ScratchSession:
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        try:
            self.close()
        except ScratchError as error:
            if raised is None:
                raise
            # The job's own exception is the one that explains its failure.
            logging.getLogger(__name__).warning("%s", error)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A scratch session cannot be sent to another process. Send session.data.location instead.")

    def _end(self, delete: bool) -> None:
        if os.getpid() != self._pid or not self._once.acquire(blocking=False):
            return
        try:
            if delete:
                self._delete()
            else:
                self._lease.release()
        except LeaseLost:
            pass  # The cleaner deletes what a lost session leaves behind.
        except _REQUEST_ERRORS as error:
            raise ScratchError(
                f"{self.location} is left to the cleaner ({error}). If access was denied, grant s3:PutObject, "
                "s3:GetObject, s3:ListBucket, s3:DeleteObject, s3:ListBucketMultipartUploads and "
                "s3:AbortMultipartUpload there."
            ) from error

    def _delete(self) -> None:
        try:
            if not any(self._delete_once() == 0 for _ in range(_MOST_ROUNDS)):
                raise ScratchError(
                    f"{self.location} is still being written to after {_MOST_ROUNDS} rounds of deletion. "
                    "Stop its writer."
                )
            self._lease.remove()
        except BaseException:
            # If the release fails too, the lease simply expires. The first error explains the failure.
            with suppress(LeaseLost, *_REQUEST_ERRORS):
                self._lease.release()
            raise

    def _delete_once(self) -> int:
        """Deletes every object but the marker, and aborts every upload. Returns how many of both it found."""
        self.check()
        found = 0
        for page in self._list("list_objects_v2"):
            keys = [item["Key"] for item in page.get("Contents", []) if item["Key"] != self._lease.key]
            found += len(keys)
            self._delete_keys(keys)
        for page in self._list("list_multipart_uploads"):
            for upload in page.get("Uploads", []):
                found += 1
                self.check()
                with suppress(self._s3.exceptions.NoSuchUpload):
                    self._s3.abort_multipart_upload(Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"])
        return found

    def _list(self, operation: str) -> Any:
        return self._s3.get_paginator(operation).paginate(Bucket=self.bucket, Prefix=self.prefix)

    def _delete_keys(self, keys: list[str]) -> None:
        for key in filter(_UNFIT_FOR_XML.search, keys):
            self.check()
            self._s3.delete_object(Bucket=self.bucket, Key=key)
        plain = [{"Key": key} for key in keys if not _UNFIT_FOR_XML.search(key)]
        if plain:
            self.check()
            reply = self._s3.delete_objects(Bucket=self.bucket, Delete={"Objects": plain, "Quiet": True})
            for failure in reply.get("Errors", []):
                if failure.get("Code") != "NoSuchKey":
                    raise ClientError({"Error": failure}, "DeleteObjects")


class _Lease:
    """A held marker. Every write of the marker is conditional, and first checks that the lease still holds."""

    def __init__(self, s3: Any, bucket: str, key: str, holder: str, ttl: int, max_age: float) -> None:
        self.key = key
        self.lost = threading.Event()
        self._s3 = s3
        self._address = {"Bucket": bucket, "Key": key}
        self._name = f"The lease s3://{bucket}/{key}"
        self._holder = holder
        self._ttl = ttl
        self._max_age = max_age
        self._ends_at = time.monotonic() + max_age
        self._valid_until = math.inf
        self._renew_at = math.inf
        self._wall_lead = time.time() - time.monotonic()  # As of the last renewal.
        self._etag: str | None = None
        self._unsettled: set[str] = set()  # The writes that may or may not have landed.
        self._last_fault = ""
        self._why_lost = ""
        self._ended = threading.Event()
        self._writing = threading.Lock()

    def acquire(self, on_lost: Callable[[], object] | None) -> None:
        self._extend()
        self.check()  # Retries can outlast a short TTL.
        threading.Thread(target=self._keep_alive, args=(on_lost,), name="tablekeeper-scratch", daemon=True).start()

    def check(self) -> None:
        if self._ended.is_set():
            raise LeaseLost(f"{self._name} has been given up.")
        self._check_held()

    def release(self) -> None:
        self._ended.set()
        with self._writing:
            self._write("released")

    def remove(self) -> None:
        self._ended.set()
        with self._writing:
            if self._unsettled:
                self._write("held")
            self._check_held()
            try:
                self._s3.delete_object(**self._address, **{_CONDITION: {"If-Match": self._etag}})
            except ClientError as error:
                if not _is_refusal(error):
                    raise

    def _check_held(self) -> None:
        if self.lost.is_set():
            self._lose(self._why_lost)
        if time.monotonic() >= self._valid_until:
            if self._valid_until == self._ends_at:
                self._lose(f"it reached its maximum age of {self._max_age}s")
            self._lose(f"it could not be renewed in time{self._last_fault}")
        # The monotonic clock stops while the machine sleeps, and only the wall clock then shows the time that passed.
        if time.time() - self._wall_lead >= self._valid_until + 1:
            self._lose("the machine slept, or its clock was put forward")

    def _lose(self, why: str) -> NoReturn:
        self._why_lost = self._why_lost or why
        self.lost.set()
        raise LeaseLost(f"{self._name} was lost: {self._why_lost}.")

    def _keep_alive(self, on_lost: Callable[[], object] | None) -> None:
        try:
            while not self._ended.wait(min(self._renew_at, self._valid_until) - time.monotonic()):
                with self._writing:
                    self.check()
                    self._renew()
        except LeaseLost:
            if on_lost and not self._ended.is_set():
                on_lost()

    def _renew(self) -> None:
        try:
            self._extend(timeout=min(30, max(1, self._ttl / 6)))
        except LeaseLost:
            raise
        except Exception as error:
            self._last_fault = f" ({error})"
            self._renew_at = time.monotonic() + self._ttl / 20 * random.uniform(0.5, 1.5)

    def _extend(self, timeout: float | None = None) -> None:
        """Counts the TTL from before the write is sent, so the lease ends here before it ends by S3's clock."""
        sent_at, wall_at = time.monotonic(), time.time()
        self._write("held", timeout)
        self._wall_lead = wall_at - sent_at
        self._valid_until = min(sent_at + self._ttl, self._ends_at)
        self._renew_at = sent_at + self._ttl / 3

    def _write(self, state: str, timeout: float | None = None) -> None:
        write_id = str(uuid.uuid4())
        marker = {"version": 1, "holder": self._holder, "state": state, "ttlSeconds": self._ttl, "writeId": write_id}
        self._unsettled.add(write_id)
        while write_id in self._unsettled:
            try:
                self._etag = self._send(timeout, self._put, json.dumps(marker).encode(), self._etag)
                break
            except _REQUEST_ERRORS as error:
                if not _may_have_landed(error):
                    raise
                etag, seen_id = self._send(timeout, self._get)
                if etag == self._etag and not _is_refusal(error):
                    raise
            # The marker may hold this write, or an earlier one of ours whose reply was lost.
            if seen_id not in self._unsettled:
                self._lose("someone else has taken it" if etag else "its marker has been deleted")
            self._unsettled.remove(seen_id)
            self._etag = etag
        self._unsettled.clear()

    def _send(self, timeout: float | None, request: Callable[..., _T], *args: object) -> _T:
        """boto3 has no timeout for one call, so a request that has a timeout runs in a thread that can be abandoned."""
        self._check_held()
        if timeout is None:
            return request(*args)
        reply: Future[_T] = Future()

        def run() -> None:
            try:
                reply.set_result(request(*args))
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=run, name="tablekeeper-scratch-request", daemon=True).start()
        wait([reply], min(timeout, self._valid_until - time.monotonic()))
        self._check_held()
        if not reply.done():
            raise TimeoutError(f"S3 did not answer in {timeout:g}s")
        return reply.result()

    def _put(self, body: bytes, etag: str | None) -> str:
        # A bucket with Object Lock refuses a PUT without a checksum, and every S3-compatible store knows this one.
        md5 = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
        condition = {_CONDITION: {"If-Match": etag} if etag else {"If-None-Match": "*"}}
        reply = self._s3.put_object(
            **self._address, **condition, Body=body, ContentType="application/json", ContentMD5=md5
        )
        return str(reply["ETag"])

    def _get(self) -> tuple[str | None, str]:
        """Returns the marker's ETag, or None if it is gone, and its writeId, which is empty if it is unreadable."""
        try:
            reply = self._s3.get_object(**self._address)
        except self._s3.exceptions.NoSuchKey:
            return None, ""
        body = reply["Body"].read() if reply["ContentLength"] <= _MOST_MARKER_BYTES else b""
        try:
            return reply["ETag"], str(json.loads(body)["writeId"])
        except (KeyError, TypeError, ValueError):
            return reply["ETag"], ""


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, ClientError) and (_status(error) == 412 or error.response["Error"]["Code"] == "NoSuchKey")


def _may_have_landed(error: Exception) -> bool:
    """A refusal counts too, because boto3's own retry is refused by the write that it repeats."""
    return not isinstance(error, ClientError) or _is_refusal(error) or _status(error) == 409 or _status(error) >= 500


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def _allow_conditions(s3: Any) -> None:
    """Lets a call carry conditional headers, for which a boto3 from before November 2024 lacks the parameters.

    Every version of boto3 takes this path. The client's other calls do not have the parameter, and are unchanged.
    """

    def hide_from_validation(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
        if _CONDITION in params:
            context[_CONDITION] = params.pop(_CONDITION)

    def set_headers(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
        params["headers"].update(context.get(_CONDITION, {}))

    for event, hook in (("before-parameter-build.s3", hide_from_validation), ("before-call.s3", set_headers)):
        s3.meta.events.register(event, hook, unique_id=f"tablekeeper-{event}")


def _read_root(root: str) -> tuple[str, str]:
    """Splits by hand, because a URL parser rewrites characters that are ordinary in a key."""
    match = re.fullmatch(r"s3[an]?://([\w.-]+)(?:/(.*))?", root.strip(), re.ASCII | re.DOTALL | re.IGNORECASE)
    if not match:
        raise ValueError(f"{root!r} is not an S3 location. Write it as s3://bucket/prefix/.")
    bucket, path = match[1], (match[2] or "").rstrip("/")
    prefix = f"{path}/" if path else ""
    # The cleaner refuses these roots, so it would never remove a dead session under one.
    if re.search(r"""[*?"\\\u201c\u201d]|(?i:s3[an]?://)|\$\{|\s#|['`\u2019]/$""", prefix) or _has_category(
        prefix, "Cc", "Cf", "Cs"
    ):
        raise ValueError(
            f"{root!r} is not one plain prefix. Remove any wildcard, quote, backslash, variable, comment, "
            "second location or invisible character."
        )
    if bucket.endswith("--x-s3"):
        raise ValueError(f"{root!r} is in a directory bucket. Use a general purpose bucket.")
    if bucket.endswith(("-s3alias", "--ol-s3", ".mrap")):
        raise ValueError(f"{root!r} names an access point's alias. Use the name of the bucket behind it.")
    # Hadoop resolves these, so a job would write outside the prefix that its lease covers.
    if re.search(r"(?:^|/)\.{0,2}/", prefix):
        raise ValueError(f"The root {root!r} has a doubled slash, or . or .. for a folder. Remove that part.")
    return bucket, prefix


def _has_category(text: str, *categories: str) -> bool:
    return any(unicodedata.category(character) in categories for character in text)


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):
        return "unknown"  # Containers often run under an id that has no name.
