import contextlib
import threading

import pytest
from helpers import topic_sentences, trained

from onlinew2v.stream import Session

pytest_plugins = ["peers", "brokers", "buckets"]


@pytest.fixture(scope="session")
def topics():
    """A trained model that tests only read."""
    return trained(topic_sentences(4000))


@pytest.fixture
def learn(tmp_path):
    """Run a session to its end, always on the same model, and return the model."""

    def learn(*sources, **options):
        with Session(tmp_path / "m.w2v", vector_size=8, min_count=1, half_life=None) as session:
            session.learn(*sources, **options)
        return session.model

    return learn


@pytest.fixture
def following(tmp_path):
    """Run a session in a thread for as long as a `with` block lasts."""

    @contextlib.contextmanager
    def following(*sources, **options):
        errors = []

        def work():
            try:
                session.learn(*sources, **options)
            except Exception as error:
                errors.append(error)

        with Session(tmp_path / "m.w2v", vector_size=8, min_count=1, half_life=None) as session:
            thread = threading.Thread(target=work)
            thread.start()
            try:
                yield session.model
            finally:
                session.stop()
                thread.join()
                if errors:
                    raise errors[0]

    return following
