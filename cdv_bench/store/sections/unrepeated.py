"""The section `unrepeated`: the sorted names of the tests whose replay gave another trace."""

SECTION = "unrepeated"
