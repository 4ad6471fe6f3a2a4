"""Runs agents that are given as text."""

from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.system import System


def start(source, *, others=None, **options):
    printed = []
    programs = {
        name: parse_program(text, f"{name}.asl")
        for name, text in {"a": source, **(others or {})}.items()
    }
    return System(programs, on_print=lambda _, text: printed.append(text), **options), printed


def said(source, **options):
    system, printed = start(source, **options)
    assert system.run(100_000).looping is None
    assert not system.warnings
    return " ".join(printed)


def body(steps, rest="", **options):
    return said(f"!main. +!main <- {steps}. {rest}", **options)
