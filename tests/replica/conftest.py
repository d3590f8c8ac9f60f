import pytest

from turnlog.runtime.replica import shipping
from turnlog.services.replica.encryption import new_key


@pytest.fixture
def folder(home, tmp_path, monkeypatch):
    """The replica's folder, with the settings for it and a quicker pace."""
    monkeypatch.setenv("TURNLOG_REPLICA_URL", str(tmp_path / "replica"))
    monkeypatch.setenv("TURNLOG_REPLICA_KEY", new_key())
    for pause in ("SHIP", "UPLOADS_GO", "FIRST_RETRY", "LONGEST_RETRY"):
        monkeypatch.setattr(shipping, f"{pause}_SECONDS", 0.02)
    monkeypatch.setattr(shipping, "TIDY_SHARE", 1)
    return tmp_path / "replica"


@pytest.fixture
def s3(folder, bucket, monkeypatch):
    monkeypatch.setenv("TURNLOG_REPLICA_URL", f"{bucket.url}/a/prefix")
    return bucket


@pytest.fixture(params=["folder", "s3"])
def store(request):
    return request.getfixturevalue(request.param)
