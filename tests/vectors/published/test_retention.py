import pytest
from helpers import trained

from onlinew2v import SettingsError, folder_status
from onlinew2v.vectors.published.manifest import DELTA, SNAPSHOT, Manifest, Version
from onlinew2v.vectors.published.retention import Retention

SIZE, MINUTE, HOUR, DAY = 400_000_000, 60, 3600, 86_400


def simulate(times, deltas=0, retention=Retention(), is_held=lambda now: False):  # noqa: B008
    """Yields the manifest after each publish."""
    manifest = Manifest()
    for number, now in enumerate(times, 1):
        is_delta = (number - 1) % (deltas + 1)
        kind, size = (DELTA, SIZE // 2 // deltas) if is_delta else (SNAPSHOT, SIZE)
        manifest.versions[number] = Version(number, kind, "", size, now)
        if not is_held(now):
            manifest.make_live(number, now)
        retention.thin(manifest, now)
        yield now, manifest


def gone_back(manifest, now, seconds):
    ages = (now - v.live_at for v in manifest.usable() if v.live_at is not None)
    return min(age for age in ages if age >= seconds)


@pytest.mark.parametrize(("every", "deltas"), [(15, 0), (30, 10), (HOUR, 300)])
def test_it_can_go_back_a_minute_an_hour_and_a_day_within_the_bound(every, deltas):
    for now, manifest in simulate(range(0, DAY + 8 * HOUR, every), deltas):
        assert sum(v.size for v in manifest.versions.values()) <= 32 * SIZE
        if now > DAY and now % 600 == 0:
            assert len(manifest.usable()) == len(manifest.versions)
            for seconds in (MINUTE, HOUR, DAY):
                assert gone_back(manifest, now, seconds) <= 2 * seconds + every


def test_held_versions_do_not_push_out_those_that_were_live():
    times = range(0, 3 * DAY, 600)
    *_, (_, manifest) = simulate(times, is_held=lambda now: HOUR < now < times[-2])
    assert [v.live_at for v in manifest.live_before(manifest.live)][:2] == [times[-2], HOUR]


def test_a_small_bound_keeps_the_live_and_the_newest_versions():
    retention = Retention(keep=2, keep_bytes=1)
    *_, (_, manifest) = simulate(range(10), retention=retention, is_held=lambda now: now > 2)
    assert list(manifest.versions) == [3, 9, 10]


def test_the_files_follow_the_manifest(tmp_path):
    model = trained([range(500)])
    for _ in range(30):
        model.learn_one(range(500)), model.publish(tmp_path / "all")
        model.publish(tmp_path / "bounded", keep=1, keep_bytes=300_000)
    assert len(folder_status(tmp_path / "all").versions) == 30
    assert 200_000 < sum(path.stat().st_size for path in tmp_path.glob("bounded/0*")) <= 300_000


@pytest.mark.parametrize("wrong", [{"keep": 0}, {"keep_for": float("nan")}, {"keep_bytes": "1GB"}])
def test_a_wrong_limit_is_refused(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        Retention(**wrong)
