import subprocess
import sys
from pathlib import Path

import pytest

EXPECTED = {
    "quickstart.py": "near 'websocket'",
    "unusual_log_lines.py": "cache connection closed in request",
    "follow_logs.py": "wrote 2000 lines, learned 2000",
    "kafka_topic.py": "near 'thread'",
    "release_drill.py": "none failed",
    "train_and_serve.py": "version 5",
    "river_pipeline.py": "still learning: ROCAUC",
    "cluster_and_classify.py": "cross-validated",
    "recommend_items.py": "for the basket",
    "clickstream.py": "'TENT-17']: ['TENT-",
    "dask_cluster.py": "near 'year'",
}


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parent.parent / "examples").glob("*.py")),
    ids=lambda path: path.name,
)
def test_example_runs(path):
    result = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert EXPECTED[path.name] in result.stdout
