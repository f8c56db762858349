"""Follow a log while it is written and rotated, stop, and resume without learning a line twice."""

import logging
import logging.handlers
import tempfile
import threading
import time
from pathlib import Path

from onlinew2v.stream import FileSource, Session

with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "app.log")
    application = logging.Logger("application")
    application.addHandler(
        logging.handlers.RotatingFileHandler(log, maxBytes=20_000, backupCount=99)
    )

    def write(count: int) -> None:
        for number in range(count):
            application.info("request %d from 10.0.0.%d served", time.time_ns(), number % 250)
            time.sleep(0.001)

    with Session(Path(folder, "logs.w2v"), tokenizer="log") as session:
        threading.Timer(0.5, lambda: (write(1000), session.stop())).start()
        session.learn(FileSource(log, follow=True), checkpoint_every=1)

    write(1000)  # More lines and rotations, while no trainer runs.

    with Session(Path(folder, "logs.w2v")) as session:
        progress = session.learn(FileSource(log))
    print(f"wrote 2000 lines, learned {progress.stats.sentences}: {list(session.model.wv)}")
