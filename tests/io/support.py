"""pgmpy's reader of BIF files, as an oracle."""

from functools import cache

from pgmpy import readwrite


class BIFReader(readwrite.BIFReader):
    """The same reader. Its grammars take a second to build, so all instances share them."""

    @classmethod
    @cache
    def get_variable_grammar(cls):
        return readwrite.BIFReader.get_variable_grammar(None)

    @classmethod
    @cache
    def get_probability_grammar(cls):
        return readwrite.BIFReader.get_probability_grammar(None)
