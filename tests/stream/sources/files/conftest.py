import math

import pytest

from onlinew2v.stream.sources.files import cursor, scanner, siblings, source, troubles


@pytest.fixture(autouse=True)
def no_rests(monkeypatch):
    """Each `read` looks at the files, however loaded the machine is."""
    monkeypatch.setattr(source, "_SHORTEST_REST_SECONDS", math.inf)
    monkeypatch.setattr(source, "_LONGEST_READ_SECONDS", math.inf)
    monkeypatch.setattr(troubles, "_COSTLY_SECONDS", math.inf)


@pytest.fixture
def impatient(monkeypatch):
    """A follower gives up on a missing file, or a writer that has stopped, at once."""
    monkeypatch.setattr(scanner, "SEARCH_SECONDS", 0)
    for module in (cursor, siblings, troubles):
        monkeypatch.setattr(module, "PAUSE_SECONDS", -1)
