"""Train one model from four files on two worker processes. Needs the `dask` extra."""

import tempfile
from pathlib import Path

from dask.distributed import Client, LocalCluster

from onlinew2v.datasets import standard_library_prose
from onlinew2v.stream import FileSource, Session

if __name__ == "__main__":
    lines = [" ".join(text.split()) + "\n" for text in standard_library_prose()]
    local = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        Session(Path(folder, "model.w2v"), min_count=5) as session,
    ):
        for part in range(4):
            Path(folder, f"part{part}.txt").write_text("".join(lines[part::4]), "utf-8")
        progress = session.learn(FileSource(Path(folder, "*.txt")), client=client)
    print(f"learned {progress.new_tokens:,} tokens")
    print("near 'year':", [word for word, _ in session.model.wv.most_similar("year", topn=5)])
