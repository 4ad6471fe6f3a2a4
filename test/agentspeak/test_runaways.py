"""Programs that never end, or cannot run."""

import tracemalloc
from itertools import count

import pytest
from agentspeak.running import body, said, start

from cdv_bench.core.errors import InputError
from cdv_bench.terms.terms import Struct


@pytest.mark.parametrize(
    "plans",
    [
        "+!g(N) <- !g(N + 1).",
        "+!g(N) <- !h(N, _). +!h(N, R) <- if (N >= 0) { !g(N + 1) }.",
        "+!g(N) <- -+b(N). +b(N) <- -+b(N + 1).",
        "+!g(N) <- .fail. -!g(N) <- !g(N + 1).",
        "+!g(N) <- while (true) { X = 1 }.",
    ],
)
def test_endless_plans_run_in_constant_memory_until_the_budget(plans):
    system, _ = start("!g(0).\n" + plans)
    system.run(200)
    tracemalloc.start()
    outcome = system.run(3000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40_000
    assert "a.asl:2: stopped after 3,000 steps: agent a is looping in the plan" in str(
        outcome.looping
    )


def test_recursion_over_structures_does_not_rebuild_the_list(monkeypatch):
    plans = "+!turn([], A, A). +!turn([p(N) | T], A, R) <- !turn(T, [q(N) | A], R)."
    steps = ".findall(p(I), .range(I, 1, 500), L); !turn(L, [], [F | R]); .print(F, .length(R))"
    made, make = count(), Struct.__init__
    monkeypatch.setattr(Struct, "__init__", lambda *a, **k: (next(made), make(*a, **k))[1])
    assert body(steps, plans) == "q(500)499"
    assert next(made) < 30 * 500


def test_a_busy_wait_that_cannot_end_is_named_at_once():
    outcome = start("!w.\n@idle +!w : not b <- !w.")[0].run()
    assert (outcome.ending, outcome.steps) == ("waiting", 1)
    assert "a.asl:2: agent a is looping in the plan @idle +!w : not b" in str(outcome.looping)


def test_a_loop_on_chance_is_no_busy_wait():
    assert said("!w. +!w : .random(X) & X < 0.99 <- !w. +!w <- .print(out).") == "out"


@pytest.mark.parametrize(
    ("plans", "cause"),
    [
        ("+!g <- .prnt(a).", "Did you mean '.print'"),
        ("+!g <- jump.", "unknown environment action 'jump'"),
        (
            "+!g <- !d(a, 999). +!d(X, 0) <- .print(X). +!d(X, N) <- !d(f(X), N - 1).",
            "nests too deeply",
        ),
        ('+!g <- !d("ab"). +!d(S) <- .concat(S, S, T); !d(T).', "longer than the limit"),
        ("+!g : b(X) <- -+b(f(X, X)); !g. b(a).", "has grown past"),
        ("+!g : b(X) & b(Y) <- +b([X, Y]); !g. b(a).", "has grown past"),
        (
            "+!g : b(X) & Y = f(X, X) <- .send(self, tell, b(Y)); .wait(1); !g. b(a).",
            "has grown past",
        ),
        ("+!g <- !d(_). +!d(X) <- !d(f(X, X)).", "has grown past"),
        ("+!g <- !d([a]). +!d(L) <- !d([L | L]).", "has grown past"),
        ("+!g : p(T, 60) <- .print(T). p(a, 0). p(f(X, X), N) :- p(X, N - 1).", "has grown past"),
        ('+!g <- !d("a"). +!d(S) <- .puts("#{S}#{S}", T); !d(T).', "longer than the limit"),
        ("+!g : p. p :- p.", "the query p recurses deeper"),
        ("+!g : .range(X, 1, 9999) & X < 0.", "inferences"),
        ("+!g <- !g; .print(never).", "recurses deeper"),
    ],
)
def test_what_cannot_run_is_an_error_with_its_line(plans, cause, monkeypatch):
    monkeypatch.setattr("cdv_bench.agentspeak.logic.MAX_INFERENCES", 1000)
    monkeypatch.setattr("cdv_bench.agentspeak.logic.MAX_PROOF_DEPTH", 500)
    monkeypatch.setattr("cdv_bench.terms.sizes.MAX_SIZE", 100_000)
    monkeypatch.setattr("cdv_bench.agentspeak.intention.MAX_DEPTH", 1000)
    with pytest.raises(InputError, match=f"a.asl:2: .*{cause}"):
        start("!g.\n" + plans)[0].run()
