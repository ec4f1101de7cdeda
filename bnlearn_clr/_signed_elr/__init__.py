"""`nb-elr` and `tan-elr` under signs: a log-linear posterior whose penalties inner folds choose.

These are presets, so their results may not change, and `tests/release` holds them to that. This is
why nothing here is shared with the default classifier, which is free to improve.
"""
