from math import e

import pytest
from agentspeak.running import body, said, start

from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.system import System

ONE_AGENT = {
    "own beliefs come from self": ("?b[source(S)]; .print(S)", "b.", "self"),
    "initial beliefs keep their order, and new ones go first": (
        "+b(0); +>b(9); .findall(X, b(X), L); .print(L)",
        "b(1). b(2).",
        "[0,1,2,9]",
    ),
    "annotations merge": ("+b[x]; +b[y]; ?b[x, y]; -b[x]; .print(.count(b))", "", "0"),
    "a belief stays while it has a source": (
        "-b; ?b[source(S)]; .print(S)",
        "b. b[source(c)].",
        "c",
    ),
    "each annotation is an answer": (".print(.count(b[n(_)]), .count(b))", "b[n(1), n(2)].", "21"),
    "removal binds": ("-b(X); .print(X, .count(b(_)))", "b(1). b(2).", "11"),
    "replacement raises both events": (
        "-+b(2)",
        "b(1). +b(2) <- .print(in). -b(X) <- .print(out, X).",
        "out1 in",
    ),
    "a known belief raises no event": ("+b; +b", "+b <- .print(once).", "once"),
    "a belief's plan runs within the intention": (
        "+b; .print(3)",
        "+b <- .print(1); .print(2).",
        "1 2 3",
    ),
    "strong negation is a literal of its own": ("?~b; not b; .print(ok)", "~b.", "ok"),
    "rules recurse deeply": (
        "?sum(2000, S); .print(S)",
        "sum(0, 0). sum(N, S) :- N > 0 & sum(N - 1, R) & S = R + N.",
        "2001000",
    ),
    "contexts backtrack": (
        "!g",
        "b(1). b(5). +!g : b(X) & (X > 9 | X > 2) & not c(X) <- .print(X).",
        "5",
    ),
    "the first applicable plan wins": (
        "!g(2)",
        "+!g(1) <- .print(a). +!g(X) : X > 5. +!g(_) <- .print(c). +!g(2).",
        "c",
    ),
    "goals return bindings through tail calls": (
        "!sum([1, 2, 3], 0, S); .print(S)",
        "+!sum([], S, S)."
        "+!sum([H | T], A, S) <- !again(T, A + H, S)."
        "+!again(T, A, S) <- !sum(T, A, S).",
        "6",
    ),
    "a tail call completes a structure": (
        "!copy([a, b], L); .print(L)",
        "+!copy([], []). +!copy([H | T], [H | R]) <- !copy(T, R).",
        "[a,b]",
    ),
    "recursion keeps each call's variables": (
        "!f(5, X); .print(X)",
        "+!f(0, 1). +!f(N, X) <- !f(N - 1, Y); X = N * Y.",
        "120",
    ),
    "a test goal falls back on a plan": ("?v(X); .print(X)", "+?v(7).", "7"),
    "new intentions interleave": (
        "!!p(a); !!p(b)",
        "+!p(X) <- .print(X, 1); .print(X, 2); .print(X, 3).",
        "a1 b1 a2 b2 a3 b3",
    ),
    "an atomic plan is not interrupted": (
        "!!p(a); !!p(b)",
        "@p[atomic] +!p(X) <- .print(X, 1); !q(X). +!q(X) <- .print(X, 2).",
        "a1 a2 b1 b2",
    ),
    "the caller goes on after a failure plan": (
        "!g; .print(next)",
        "+!g <- !h; .print(no). +!h <- ?b. -!g[error(E), code_line(L)] <- .print(E, L).",
        "test_goal_failed1 next",
    ),
    "a missing plan fails the goal": (
        "!g; !h",
        "+!h : false. -!G[error(E)] <- .print(G, E).",
        "gno_relevant hno_applicable",
    ),
    "a failure plan may retry": (
        "!g; .print(done)",
        "n(0). +!g : n(N) <- -+n(N + 1); N > 2. -!g <- .print(x); !g.",
        "x x x done",
    ),
    "a failure in a failure plan goes down": (
        "!g",
        "+!g <- .fail. -!g <- .fail. -!main <- .print(caught).",
        "caught",
    ),
    "division by zero fails the plan": (
        "X = 1 / 0",
        "-!main[error(E)] <- .print(E).",
        "arithmetic",
    ),
    "arithmetic on an atom fails the plan": (
        "X = far; X + 1 > 3",
        "-!main[error(E)] <- .print(E).",
        "arithmetic",
    ),
    "arithmetic": (
        ".print([1 + 2 * 3, 7 / 2, -7 div 2, -7 mod 2,2 ** 3 ** 2, math.round(2.5), .length([a])])",
        "",
        "[7,3.5,-3,-1,512,3,1]",
    ),
    "conditionals": (
        "for (.range(I, 1, 3)) { if (I == 1) { .print(a) }"
        "elif (I == 2) { .print(b) } else { .print(c) } }",
        "",
        "a b c",
    ),
    "loops forget their bindings": (
        "while (n(N) & N < 2) { M = N + 1; -+n(M) }; for (n(K)) { .print(K) }; .print(N, K)",
        "n(0).",
        "2 NK",
    ),
    "waiting is in virtual time": (
        "!!late; .wait(60000); .print(1); .wait({+b(X)}); .print(X); .wait(c, 5, T); .print(T)",
        "+!late <- .wait(3600000); +b(2).",
        "1 2 5",
    ),
    "events can be scheduled": (
        '.at("now +1 m", {+!g(2)}); .at("now +500 ms", {+!g(1)})',
        "+!g(N) <- .print(N).",
        "1 2",
    ),
    "suspended goals can form a queue": (
        "!!g(1); !!g(2); !!g(3)",
        "+!g(N) : not .intend(g(_)) <- .wait(5); .print(N); !!next."
        "+!g(N) <- .suspend; !!g(N). +!next <- .resume(g(_)).",
        "1 2 3",
    ),
    "a timeout fails": (".wait(b, 10)", "-!main[error(E)] <- .print(E).", "wait_timeout"),
    "a busy wait ends with the belief": (
        "!!set; !w; .print(ok)",
        "+!w : not b <- !w. +!w. +!set <- .wait(1000); +b.",
        "ok",
    ),
    "branches join": (
        "(!p(X) |&| !p(Y)); (!slow ||| .print(X, Y))",
        "+!p(1). +!slow <- .wait(9); .print(late).",
        "11",
    ),
    "goals can be dropped, ended and failed": (
        "!!g(1); !!g(2); !!g(3); .wait(1); .drop_desire(g(1));"
        ".succeed_goal(h(2)); .fail_goal(g(3)); .wait(1); not .desire(g(_))",
        "+!g(N) <- !h(N); .print(ended, N). +!h(_) <- .wait(99). -!g(N) <- .print(failed, N).",
        "ended2 failed3",
    ),
    "a suspended intention waits": (
        "!!g; .wait(5); not .intend(g); .print(1); .resume(g)",
        "+!g <- .suspend; .print(2).",
        "1 2",
    ),
    "plans can be added and removed": (
        "N = 4; .add_plan({@l +!g <- .print(N)}); !g; .remove_plan(l); !g",
        "-!g <- .print(gone).",
        "4 gone",
    ),
    "namespaces keep literals apart": (
        "+x::b(1); ?x::b(X); not b(_); !x::g; .print(X)",
        "{begin namespace(x)} +!g : b(N) <- .print(N). {end}",
        "1 1",
    ),
    "a rule can be a function": (
        ".print(my.double(2) + 1)",
        '{register_function("my.double", 1, "d")} d(X, Y) :- Y = 2 * X.',
        "5",
    ),
    "a term may be as deep as the limit": (
        "X = a; !g(" + "f(" * 95 + "X" + ")" * 96,
        "+!g(f(_)) <- .print(ok).",
        "ok",
    ),
    "constants in a list are evaluated": (".print([math.e, f(math.e)])", "", f"[{e},f({e})]"),
    "a signal changes no belief": (".signal({+b(1)})", "+b(X) : not b(_) <- .print(X).", "1"),
    "a failure carries its annotations": (
        ".fail(error(mine), leg(2))",
        "-!main[error(E), leg(N)] <- .print(E, N).",
        "mine2",
    ),
    "plans and rules can be listed": (
        ".list_plans({+!g(1)}); .list_rules; .relevant_rules(q, []); .relevant_plan({+!g(2)}, _)",
        "+!g(1) : p. +!g(2). p :- q.",
        "a.asl:1: +!g(1) : p p[source(self)] :- q",
    ),
    "published spellings parse": ("!g; !h", 'b. +!g <--b. +!h : not b <-.print ("x").', "x"),
    "literals come apart": (
        "p(a)[b] =.. L; Q =.. [q, [1], []]; .print(L, Q)",
        "",
        "[default,p,[a],[b]]q(1)",
    ),
}


@pytest.mark.parametrize("behaviour", ONE_AGENT)
def test_one_agent_behaves_as_in_jason(behaviour):
    steps, rest, expected = ONE_AGENT[behaviour]
    assert body(steps, rest) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ('.concat("a", 1, b, X)', "a1b"),
        (".concat([a], [b], X)", "[a,b]"),
        ('.sort([b, "s", 10, f(1), 9, [a]], X)', '[9,10,"s",[a],b,f(1)]'),
        (".nth(1, [a, b], X)", "b"),
        (".delete(a, [a, b, a], X)", "[b]"),
        (".delete(0, [a, b], X)", "[b]"),
        (".reverse([1, 2], X)", "[2,1]"),
        (".min([o(3, a), o(2, b)], X)", "o(2,b)"),
        (".difference([c, a, b], [b], X)", "[a,c]"),
        (".setof(Y, .member(Y, [2, 1, 2]), X)", "[1,2]"),
        ('.substring("b", "aab", X)', "2"),
        ('.substring("bc", "abcd", _, X)', "2"),
        ('.substring(X, "abcd", 1, 3)', "bc"),
        ('.substring("abcd", X, 1, 3)', "bc"),
        (".findall(T, .type(b, T), X)", "[atom,literal,ground]"),
        (".type(_, X)", "free"),
        ('N = 1 + 1; .puts("#{N} legs", X)', "2 legs"),
        (".add_nested_source([b[source(c)]], d, X)", "[b[source(d)[source(c)]]]"),
        (".remove_source_annot(b[x, source(c)], X)", "b[x]"),
        (".set.add_all(X, [c, a, c, b]); .set.remove(X, b); .member(a, X)", "{a,c}"),
        (".set.add(S, a); .set.copy(S, X); .set.union(X, [b]); .set.difference(X, S)", "{b}"),
        (".queue.add_all(X, [3, 1, 2]); .queue.remove(X, 3); .queue.head(X, 1)", "{1,2}"),
        (".queue.create(Q, priority); .queue.add_all(Q, [3, 1]); .queue.to_list(Q, X)", "[1,3]"),
        (".queue.create(Q); not .queue.head(Q, _); X = .length(Q)", "0"),
        (".map.put(X, b, 1); .map.put(X, a, 2); .map.get(X, c, 0, 0)", "{a->2,b->1}"),
        (".map.put(M, a, 1); .map.put(M, b, 2); .map.remove(M, a, 1); .map.value(M, X)", "2"),
        ('.term2string(X, "f(1)")', "f(1)"),
        (".findall(P, .prefix(P, [a, b]), X)", "[[a,b],[a],[]]"),
        (".my_name(X)", "a"),
        (".df_register(paint); .df_search(paint, X)", "[a]"),
        (".create_agent(z); .all_names(X); .kill_agent(z)", "[a,z]"),
    ],
)
def test_an_internal_action_gives_its_answer(call, expected):
    assert body(f"{call}; .print(X)") == expected


PEER = """v(1). v(2). +?w(9).
+b(X)[source(S)] <- .print(told, X, S). -b(X) <- .print(untold, X).
+!g[source(S)] <- .print(asked, S); .wait(50); .print(finished)."""


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (".send(b, tell, b(1)); .wait(1); .send(b, untell, b(_))", "told1a untold1"),
        (".broadcast(tell, b(1))", "told1a"),
        (".send(b, achieve, g)", "askeda finished"),
        (".send(b, achieve, g); .wait(5); .send(b, unachieve, g)", "askeda"),
        (".send(b, askOne, v(_), A); .print(A)", "v(1)[source(b)]"),
        (".send(b, askOne, w(X), w(X)); .print(X)", "9"),
        (".send(b, askOne, u, A); .print(A)", "false"),
        (".send(b, askOne, v(_)); .wait(v(X)[source(b)]); .print(X)", "1"),
        (".send(b, askAll, v(_), [_, v(X)]); .print(X)", "2"),
        (".send(b, tellHow, {+!n <- .print(new)}); .send(b, achieve, n)", "new"),
    ],
)
def test_a_message_has_its_effect(steps, expected):
    assert body(steps, others={"b": PEER}) == expected


def test_environment_actions_are_python_and_may_fail_or_add_percepts():
    actions = {
        "look": lambda agent, n: agent.believe(f"seen({n + 1})[source(percept)]"),
        "jump": lambda agent: False,
        "my.double": lambda agent, n, _: 2 * n,
    }
    rest = "-!main[error(E)] : seen(X)[source(percept)] & my.double(X, Y) <- .print(E, Y)."
    assert body("look(1); jump", rest, actions=actions) == "action_failed4"


def test_an_unhandled_failure_is_a_warning_and_other_intentions_go_on():
    system, printed = start("!a. !b.\n+!a <- ?x.\n+!b <- .print(on).")
    system.run()
    assert (printed, [*system.warnings]) == (
        ["on"],
        ["a.asl:2: agent a: +!a failed: ?x has no answer"],
    )


def test_a_seed_decides_the_run():
    source = "!g. +!g <- .random(X); .shuffle([1, 2, 3, 4], L); .print(X, L, math.random)."
    assert said(source, seed=1) == said(source, seed=1) != said(source, seed=2)
    either = "!g. +!g <- .print(a). +!g <- .print(b)."
    assert {said(either, seed=seed, random_plans=True) for seed in range(10)} == {"a", "b"}


def test_runs_of_one_program_share_nothing_and_count_their_plans():
    program = parse_program("+!g : b <- -b; !g. +!g. +!never.")
    for beliefs, counts in [(["b"], [1, 1, 0]), ([], [0, 1, 0])]:
        system = System({"a": program})
        for belief in beliefs:
            system["a"].believe(belief)
        system["a"].achieve("g")
        system.run()
        assert [system.covered.get(plan, 0) for plan in program.plans] == counts


def test_a_file_can_be_included_while_running(tmp_path):
    (tmp_path / "more.asl").write_text("b(1). +!g : b(X) <- .print(X).")
    source, printed = '!go. +!go <- .include("more.asl", n); !n::g; not b(_); .print(2).', []
    program = parse_program(source, tmp_path / "a.asl")
    System({"a": program}, on_print=lambda _, text: printed.append(text)).run()
    assert printed == ["1", "2"]
