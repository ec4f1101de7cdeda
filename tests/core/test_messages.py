"""Advice keeps the arguments that it names, and users' text stays text."""

import pickle

from bnlearn_clr._core.messages import advice, message_of, spelled


def shouted(argument):
    return argument.name.upper()


def test_it_reads_as_python():
    message = advice("Pass {sheet} or {decimal:,}, or see {levels}.", sheet="{a}")
    assert message == "Pass sheet='{a}' or decimal=',', or see `levels`."


def test_the_arguments_survive_wrapping_and_another_process():
    error = ValueError("Column 'sheet=2' is odd. " + advice("Pass {sheet}", sheet=1) + ".")
    wrapped = pickle.loads(pickle.dumps(OSError("Cannot read it. " + message_of(error))))
    assert spelled(wrapped, shouted) == "Cannot read it. Column 'sheet=2' is odd. Pass SHEET."


def test_plain_text_is_only_put_on_one_line():
    assert spelled(ValueError("Pass\n  sheet=2."), shouted) == "Pass sheet=2."


def test_a_value_too_long_to_paste_is_left_out():
    assert advice("Declare {levels}.", levels=list(range(999))) == "Declare `levels`."


def test_other_programs_get_plain_text():
    """pytest-xdist, for one, refuses to pass on a subclass of `str`."""
    assert type(str(UserWarning(advice("Pass {sheet}.")))) is str
