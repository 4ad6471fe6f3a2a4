"""Running agents with the terminal as their only environment."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.loading import load_programs
from cdv_bench.agentspeak.messages import Message
from cdv_bench.agentspeak.system import System
from cdv_bench.terms.terms import Struct


def run_files(
    files: Sequence[Path],
    seed: int,
    steps: int,
    accept_actions: bool,
    coverage: bool,
    on_send: Callable[[Message], object] | None = None,
) -> None:
    """Print what the agents say. Raises if one of them would never stop."""
    programs = load_programs(files)
    system = System(
        programs,
        seed=seed,
        on_print=_say,
        on_send=on_send,
        other_actions=_accept if accept_actions else _refuse,
    )
    try:
        outcome = system.run(steps)
    finally:
        for warning in system.warnings:
            print(f"warning: {warning}", file=sys.stderr)
    for program in programs.values() if coverage else ():
        for plan in program.plans:
            print(f"{system.covered.get(plan, 0):>8}  {plan.where}  {plan}")
    if outcome.looping:
        raise outcome.looping


def _say(name: str, text: str) -> None:
    print(f"[{name}] {text}")


def _accept(agent: Agent, action: Struct) -> None:
    _say(agent.name, f"does {action}")


def _refuse(agent: Agent, action: Struct) -> bool:
    cause = f"no environment offers the action {action.functor}; see --accept-actions"
    agent.system.warn(agent, cause, agent.where)
    return False
