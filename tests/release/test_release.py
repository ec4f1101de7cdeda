"""What the last release offered is still there."""

from pathlib import Path

from tests.release import observed


def test_every_released_name_flag_and_key_remains():
    released = Path(__file__).with_name("names.txt").read_text().splitlines()
    assert len(released) > 500
    assert not set(released) - set(observed.names())
