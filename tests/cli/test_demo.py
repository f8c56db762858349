from helpers import invoke


def test_demo_shows_sensible_neighbours():
    lines = dict(line.strip().split(": ") for line in invoke("demo").splitlines() if ": " in line)
    assert {"day", "month", "week", "days"} & set(lines["year"].split(", "))
