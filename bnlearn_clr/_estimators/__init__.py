"""The classes that users call. They validate, delegate and store."""
