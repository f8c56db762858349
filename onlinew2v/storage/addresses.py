"""Tell from an address what kind of folder it names."""

import os
import urllib.parse
from pathlib import Path
lazy from urllib.request import url2pathname

from onlinew2v.errors import SettingsError
from onlinew2v.storage.atomic import StrPath, scheme_of
from onlinew2v.storage.buckets import SCHEMES, BucketFolder
from onlinew2v.storage.folders import Folder, LocalFolder


def open_folder(address: StrPath) -> Folder:
    """The folder at a path, or at an address such as `s3://bucket/name`. It need not exist."""
    scheme = scheme_of(address)
    if scheme is None:
        if not os.fspath(address):
            raise SettingsError("the folder's name is empty")
        return LocalFolder(Path(address).absolute())
    if scheme == "file":
        path = urllib.parse.urlsplit(os.fspath(address)).path
        return LocalFolder(Path(url2pathname(path)))
    if scheme not in SCHEMES:
        raise SettingsError(
            f"{scheme}:// is not a known kind of storage; give a folder, s3://, gs:// or az://"
        )
    place = os.fspath(address).partition(":")[2].removeprefix("//").rstrip("/")
    if not place or place.startswith("/"):
        raise SettingsError(
            f"the address is not of the form {scheme}://BUCKET/NAME, with two slashes; in Python,"
            " give it as a string, since a Path drops one"
        )
    if ":" in place.rpartition("@")[0]:
        raise SettingsError("put the storage's credentials in the environment, not in the address")
    return BucketFolder(f"{scheme}://{place}")
