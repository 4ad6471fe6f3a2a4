"""One agent and its reasoning cycle: take a message, choose a plan for an event, do a step."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cdv_bench.agentspeak import messages
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import SELF, key_of, settled, sourced
from cdv_bench.agentspeak.intention import Agenda, Event, Frame, Intention, Wait
from cdv_bench.agentspeak.library.registry import Mind, agent_functions
from cdv_bench.agentspeak.parser import parse_formula
from cdv_bench.agentspeak.program import Plan, Program
from cdv_bench.agentspeak.shortcuts import DECLINED
from cdv_bench.agentspeak.steps import STEPS
from cdv_bench.core.errors import Where
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Operand, Struct, Term
from cdv_bench.terms.unify import Bindings, match, rename, resolve

if TYPE_CHECKING:
    from cdv_bench.agentspeak.system import System


class Agent(Mind):
    """A program as it runs. Wherever a method takes a literal, it may be given as text."""

    def __init__(self, name: str, program: Program, system: "System") -> None:
        super().__init__()
        self.name = name
        self.program = program
        self.system = system
        self.library = program.library
        self.functions = agent_functions(self)
        self.agenda = Agenda()
        self.mailbox: deque[messages.Message] = deque()
        self.intention = Intention(None)
        self.plan: Plan | None = None
        self.take_on(program)

    def take_on(self, program: Program) -> None:
        """Hold a program's initial beliefs and rules, and adopt its goals."""
        for clause in reversed(program.beliefs):
            self.believe(clause.head) if clause.body is None else self.beliefs.add_rule(clause)
        for goal in program.goals:
            self.achieve(goal)

    def _literal(self, literal: str | Struct) -> Struct:
        term = parse_formula(literal) if isinstance(literal, str) else literal
        return sourced(term if term.settled else settled(self.evaluate(term, {})))

    def believe(self, literal: str | Struct) -> None:
        """Add a belief, from `self` unless it names a source."""
        if added := self.beliefs.add(self._literal(literal)):
            self.announce("+", added)

    def forget(self, literal: str | Struct) -> None:
        """Remove every belief that unifies with the literal, whatever its source."""
        pattern = parse_formula(literal) if isinstance(literal, str) else literal
        for clause in self.matching(pattern, {}):
            self.beliefs.remove(clause, clause.head.annotations)
            self.announce("-", clause.head)

    def achieve(self, goal: str | Struct) -> None:
        """Adopt a goal, as a new intention."""
        self.adopt(goal)

    def adopt(self, goal: str | Struct) -> Intention:
        """As `achieve`. The intention is on the agenda until it ends or is dropped."""
        self.notice("+!", literal := self._literal(goal))
        return self.agenda.start(Event("+!", literal))

    def answers(self, formula: str) -> Iterator[dict[str, Term]]:
        """The values of a formula's variables, for each way in which it holds."""
        term, bindings = parse_formula(formula), {}  # type: ignore[var-annotated]
        named = [variable for variable in variables(term) if variable.name != "_"]
        for _ in self.solve(term, bindings):
            yield {variable.name: resolve(variable, bindings) for variable in named}

    def believes(self, formula: str) -> bool:
        """Whether a formula, such as `holding(X) & X > 1`, follows from the beliefs."""
        return self.holds(parse_formula(formula), {})

    def announce(self, operator: str, literal: Struct) -> None:
        """Raise an event that starts an intention of its own."""
        if self.notice(operator, literal) or operator == "+!":
            self.agenda.start(Event(operator, literal))

    def notice(self, operator: str, literal: Struct) -> bool:
        """Wake what waits for this event. True if some plan may handle it."""
        if self.agenda.spinning and len(operator) == 1:
            self.agenda.stop_spinning()
        if self.agenda.listening:
            self.wake(Event(operator, literal))
        return operator in self.library.operators and bool(self.library[operator, key_of(literal)])

    def wake(self, cause: object) -> None:
        for wait in list(self.agenda.listening.values()):
            if self.agenda.is_blocking(wait) and wait.wakes and wait.wakes(cause):
                self.end_wait(wait, in_time=True)

    def _expire(self) -> bool:
        due = self.agenda.deadline <= self.system.now
        while self.agenda.deadline <= self.system.now:
            self.end_wait(self.agenda.alarms[0][2], in_time=False)
        return due

    def end_wait(self, wait: Wait, in_time: bool) -> None:
        """Let a blocked intention go on, or fail as its wait says."""
        self.agenda.unblock(wait.intention)
        try:
            wait.resume(in_time)
            self.proceed(wait.intention)
        except Failure as failure:
            self.fail(wait.intention, failure)

    def cycle(self) -> bool:
        """One reasoning cycle. False if there was nothing to do."""
        agenda = self.agenda
        busy = self._expire() if agenda.alarms else False
        if self.mailbox:
            busy = True
            messages.receive(self, self.mailbox.popleft())
        if (queue := agenda.events) and (
            not (agenda.atomic or queue[0].suspended) or agenda.sift(queue)
        ):
            busy = True
            self._deliberate(queue.popleft())
        if (queue := agenda.ready) and (
            not (agenda.atomic or queue[0].suspended) or agenda.sift(queue)
        ):
            busy = True
            self._act(queue.popleft())
        return busy

    def option(self, event: Event, at_random: bool = False) -> tuple[Plan, Bindings] | None:
        """The first applicable plan. A context that cannot be evaluated is false."""
        plans, literal = self.library[event.kind], event.literal
        for plan in self.system.random.sample(plans, len(plans)) if at_random else plans:
            self.plan = plan
            try:
                bindings = plan.select(self, literal.args) if literal.settled else DECLINED
                if bindings is DECLINED:
                    bindings = match(plan.literal, literal)
                    if bindings is not None and self.holds(plan.context, bindings):
                        return plan, bindings
                elif bindings is not None:
                    return plan, bindings
            except Failure as failure:
                self.system.warn(self, f"in the context of {plan}: {failure}", plan.where)
        return None

    def _deliberate(self, intention: Intention) -> None:
        event, system = intention.event, self.system
        assert event is not None
        self.intention, self.volatile = intention, system.random_plans
        if (option := self.option(event, self.volatile)) is None:
            self._do_without_plan(intention, event)
            return
        plan, bindings = option
        system.covered[plan] = system.covered.get(plan, 0) + 1
        if plan.only_repeats and not self.volatile and _is_same_goal(plan, event, bindings):
            self.agenda.spinning.append(intention)
        elif intention.push(plan, event, bindings).atomic or not plan.steps or self.agenda.atomic:
            self.proceed(intention)
        else:
            self.agenda.ready.append(intention)

    def _do_without_plan(self, intention: Intention, event: Event) -> None:
        if event.operator in ("+", "-"):
            intention.event = None
            self.proceed(intention)
        elif event.operator[0] == "+":
            relevant = self.library[event.kind]
            kind = "applicable" if relevant else "relevant"
            self.fail(intention, Failure(f"no_{kind}", f"there is no {kind} plan for {event}"))
        else:
            self._abandon(intention, Failure("no_applicable", f"no plan applies to {event}"))

    def _act(self, intention: Intention) -> None:
        frame = intention.frames[-1]
        step = frame.steps[frame.next]
        while step.operator == "jump":
            frame.next = step.target
            step = frame.steps[frame.next]
        frame.next += 1
        self.intention, self.plan = intention, frame.plan
        try:
            if not STEPS[step.operator](self, frame, step):
                return
            if step.last or step.target or frame.atomic:
                self.proceed(intention)
            else:
                self.agenda.ready.append(intention)
        except Failure as failure:
            self.fail(intention, failure)

    def proceed(self, intention: Intention, result: Term = ()) -> None:
        """Queue an intention for its next step, or end it if it has none."""
        agenda = self.agenda
        result = intention.unwind() or result
        if not intention.frames:
            agenda.forget(intention)
            if intention.on_end:
                intention.on_end(result)
            return
        agenda.ready.append(intention)
        if intention.frames[-1].atomic:
            agenda.atomic = agenda.atomic or intention
        elif agenda.atomic is intention:
            agenda.atomic = None

    def fail(self, intention: Intention, failure: Failure) -> None:
        """Raise the failure event of the nearest goal that has a failure plan."""
        frames = intention.frames
        events = [frame.event for frame in frames] + [intention.event] * bool(intention.event)
        for depth, event in reversed(list(enumerate(events))):
            assert event is not None
            operator = "-" + event.operator[1:]
            is_goal = event.operator in ("+!", "+?")
            if is_goal and self.library[operator, event.kind[1]]:
                literal = _blamed(event.literal, failure, frames[-1] if frames else None)
                intention.cut(depth)
                intention.event = Event(operator, literal, event.result)
                self.agenda.events.append(intention)
                return
        self._abandon(intention, failure)

    def _abandon(self, intention: Intention, failure: Failure) -> None:
        self.agenda.forget(intention)
        if intention.on_end:
            intention.on_end(failure)
            return
        frames = intention.frames
        where = frames[-1].where if frames else Where(self.program.file)
        event = frames[0].event if frames else intention.event
        self.system.warn(self, f"{event} failed: {failure}", where)

    @property
    def where(self) -> Where:
        """The step, or the plan, that the agent is working on."""
        frames = self.intention.frames
        if frames and not self.intention.event:
            return frames[-1].where
        return self.plan.where if self.plan else Where(self.program.file)


def _is_same_goal(plan: Plan, event: Event, bindings: Bindings) -> bool:
    """Whether a plan that repeats its goal would raise this very event again."""
    if event.literal.annotations != (SELF,):
        return False
    return not plan.literal.args or resolve(plan.literal.args, bindings) == event.literal.args


def _blamed(goal: Struct, failure: Failure, frame: Frame | None) -> Struct:
    """The goal with the annotations that tell a failure plan what went wrong."""
    facts: dict[str, Operand] = {"error": Struct(failure.error), "error_msg": failure.message}
    if frame and frame.next:
        code = rename(resolve(frame.steps[frame.next - 1].term, frame.bindings))
        facts |= {"code": code, "code_src": str(frame.where.file), "code_line": frame.where.line}
    given = [annotation for annotation in failure.annotations if type(annotation) is Struct]
    usual = (Struct(k, (v,)) for k, v in facts.items() if all(k != g.functor for g in given))
    return goal.annotated([*goal.annotations, *given, *usual])
