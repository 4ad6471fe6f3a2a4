"""The sections `estimate`, an `Estimate` by requirement, and `distributions`, what they assume."""

from typing import Literal

from pydantic import BaseModel

SECTION = "estimate"
DISTRIBUTIONS = "distributions"

Ending = Literal["complete", "claim_lost", "interrupted"]


class Assumed(BaseModel):
    """A draw, and its distribution or constraint in words."""

    of: str
    follows: str


class Rate(BaseModel):
    """The figures for each test, divided by the mean activations or hours that a test had."""

    rate: float
    lower: float
    upper: float


class Steering(BaseModel):
    """What `--method rare` adds. `fallback` says why it only counted, if it did.

    `plain_upper` is the bound from the `plain_tests` alone, which owes nothing to the margin.
    `likeliest_failure` is a test's name.
    """

    fallback: str | None
    plain_tests: int
    plain_upper: float
    effective_failures: float | None
    likeliest_failure: str | None


class Estimate(BaseModel):
    """The probability that one test violates a requirement.

    `failures` includes the `errors` and the `inconclusive` tests. `tests_needed` is what `below`
    takes if no test fails. `unsupported` says why the tests support no claim; `upper` is then 1.
    """

    method: str
    probability: float
    lower: float
    upper: float
    confidence: float
    simulations: int
    failures: int
    errors: int
    inconclusive: int
    activations: int
    simulated_hours: float
    per_activation: Rate | None
    per_hour: Rate | None
    below: float | None
    tests_needed: int | None
    ending: Ending
    unsupported: str | None
    steering: Steering | None = None

    @property
    def plain_tests(self) -> int:
        """The tests that were not steered, which had the `activations` and `simulated_hours`."""
        return self.steering.plain_tests if self.steering else self.simulations
