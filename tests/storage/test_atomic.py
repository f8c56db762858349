import os
import stat

import pytest
from helpers import trained

from onlinew2v import SettingsError
from onlinew2v.storage.atomic import replacing


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_checkpoint_is_private_and_published_files_are_not(tmp_path):
    model = trained(["a"])
    (tmp_path / "plain").touch()
    model.save(tmp_path / "m"), model.publish(tmp_path / "out")
    assert mode_of(tmp_path / "m") == 0o600
    for name in ("manifest.json", "000000000001.snapshot"):
        assert mode_of(tmp_path / "out" / name) == mode_of(tmp_path / "plain")


def test_a_replaced_file_keeps_its_mode_group_and_owner(tmp_path):
    path = tmp_path / "m"
    path.touch(), path.chmod(0o640)
    is_root = os.getuid() == 0
    owner = (1234, 4321) if is_root else (os.getuid(), max([os.getgid(), *os.getgroups()]))
    os.chown(path, *owner)
    trained(["a"]).save(path)
    assert (mode_of(path), path.stat().st_uid, path.stat().st_gid) == (0o640, *owner)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "f") as file:
        file.write(bytes(1 // 0))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_address_is_not_taken_for_a_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = trained(["a"])
    with pytest.raises(SettingsError, match="local disk"):
        model.save("s3://bucket/model")
    for address, cause in [
        ("ftp://host/x", "not a known kind"),
        ("s4:/bucket/x", "not a known kind"),
        ("s3://key:secret@bucket/x", "credentials in the environment"),
        ("", "is empty"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            model.publish(address)
    assert not list(tmp_path.iterdir())
    model.publish(f"file://{tmp_path}/out")
    assert (tmp_path / "out" / "manifest.json").exists()
