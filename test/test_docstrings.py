"""Whatever a user can reach from `cdv_bench` explains itself to `help`."""

import inspect
from dataclasses import dataclass
from functools import cached_property

import cdv_bench


def undocumented(name, value):
    """The name and its public methods that lack a docstring. An override may inherit one."""
    # A dataclass or a named tuple that has none is given its signature instead.
    if not value.__doc__ or value.__doc__.startswith(f"{name}("):
        yield name
    for member, method in vars(value).items() if inspect.isclass(value) else ():
        is_method = inspect.isroutine(method) or isinstance(method, property | cached_property)
        if is_method and member[0] != "_" and not inspect.getdoc(getattr(value, member)):
            yield f"{name}.{member}"


def test_every_public_name_and_method_has_a_docstring():
    public = {name: getattr(cdv_bench, name) for name in cdv_bench.__all__}
    assert [gap for name, value in public.items() for gap in undocumented(name, value)] == []


def test_a_generated_docstring_does_not_count():
    @dataclass
    class Bare:
        def method(self): ...

        @property
        def size(self): ...

    assert list(undocumented("Bare", Bare)) == ["Bare", "Bare.method", "Bare.size"]
