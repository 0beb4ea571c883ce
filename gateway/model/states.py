"""A call's life. This table is the only thing that changes a call's state."""

from enum import StrEnum

from holdgate.model.errors import HoldgateError
from holdgate.model.values import Effect, changes_nothing


class State(StrEnum):
    PROPOSED = "proposed"
    INPUT_REQUIRED = "input_required"  # held for a person
    AUTHORIZED = "authorized"
    ATTEMPTED = "attempted"  # recorded just before it is sent to the server
    PASSED = "passed"  # a client's own tool: left to the client, which has not said whether it ran
    SUCCEEDED = "succeeded"  # the server says so
    CONFIRMED = "confirmed"  # a read-back found the change
    FAILED = "failed"
    UNRESOLVED = "unresolved"  # it may or may not have taken effect
    RECOVERED = "recovered"
    DENIED = "denied"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"

    @property
    def in_words(self) -> str:
        """The end of a sentence that starts with "The call"."""
        return {
            State.PROPOSED: "has just arrived",
            State.INPUT_REQUIRED: "is waiting for approval",
            State.AUTHORIZED: "is approved",
            State.ATTEMPTED: "is running",
            State.PASSED: "was left to its client",
            State.SUCCEEDED: "has succeeded",
            State.FAILED: "has failed",
            State.UNRESOLVED: "has an unknown outcome",
            State.RECOVERED: "was checked afterwards",
        }.get(self, f"is {self}")


# What people read in place of a state's name, where that is jargon. JSON and the store always have the name.
LABELS: dict[str, str] = {State.INPUT_REQUIRED: "waiting", State.AUTHORIZED: "approved", State.ATTEMPTED: "running"}


class Event(StrEnum):
    ALLOW = "allow"  # by policy
    DENY = "deny"
    HOLD = "hold"
    TIGHTEN = "tighten"  # the policy now asks more of a held call
    QUESTION = "question"  # a person asks the model about a held call
    ANSWER = "answer"
    EDIT = "edit"
    ENDORSE = "endorse"  # one of several people who have to approve
    APPROVE = "approve"  # by a person
    REJECT = "reject"
    EXPIRE = "expire"
    CANCEL = "cancel"
    ATTEMPT = "attempt"
    PASS = "pass-on"
    DEFER = "defer"  # the server asked for input, or made a task
    RESUME = "resume"  # the client sent that input
    SUCCEED = "succeed"
    FAIL = "fail"
    LOSE = "lose"  # no reply can be read
    CONFIRM = "confirm"
    CONTRADICT = "contradict"
    RECOVER = "recover"


TRANSITIONS: dict[State, dict[Event, State]] = {
    State.PROPOSED: {
        Event.ALLOW: State.AUTHORIZED,
        Event.HOLD: State.INPUT_REQUIRED,
        Event.DENY: State.DENIED,
    },
    State.INPUT_REQUIRED: {
        Event.TIGHTEN: State.INPUT_REQUIRED,
        Event.QUESTION: State.INPUT_REQUIRED,
        Event.ANSWER: State.INPUT_REQUIRED,
        Event.EDIT: State.INPUT_REQUIRED,
        Event.ENDORSE: State.INPUT_REQUIRED,
        Event.APPROVE: State.AUTHORIZED,
        Event.ALLOW: State.AUTHORIZED,
        Event.REJECT: State.REJECTED,
        Event.EXPIRE: State.EXPIRED,
        Event.CANCEL: State.CANCELLED,
    },
    State.AUTHORIZED: {
        Event.ATTEMPT: State.ATTEMPTED,
        Event.PASS: State.PASSED,
        Event.DENY: State.DENIED,
        Event.EXPIRE: State.EXPIRED,
        Event.CANCEL: State.CANCELLED,
    },
    State.ATTEMPTED: {
        Event.DEFER: State.ATTEMPTED,
        Event.RESUME: State.ATTEMPTED,
        Event.SUCCEED: State.SUCCEEDED,
        Event.FAIL: State.FAILED,
        Event.LOSE: State.UNRESOLVED,
    },
    State.PASSED: {
        Event.SUCCEED: State.SUCCEEDED,
        Event.FAIL: State.FAILED,
    },
    State.SUCCEEDED: {
        Event.CONFIRM: State.CONFIRMED,
        Event.CONTRADICT: State.UNRESOLVED,
    },
    State.RECOVERED: {
        Event.RECOVER: State.RECOVERED,  # a late reply corrects the finding
    },
    State.UNRESOLVED: {
        Event.SUCCEED: State.SUCCEEDED,
        Event.FAIL: State.FAILED,
        Event.CONTRADICT: State.UNRESOLVED,
        Event.RECOVER: State.RECOVERED,
    },
}


OPEN = (State.INPUT_REQUIRED, State.AUTHORIZED)  # held or approved, and not sent yet
DONE = (State.SUCCEEDED, State.CONFIRMED)
NOT_RUN = (State.DENIED, State.REJECTED, State.EXPIRED, State.CANCELLED)


class IllegalTransition(HoldgateError):
    pass


def without_reply(effect: Effect | None) -> Event:
    """How a call ends when it was sent and no reply can be read. Only a read is known to have changed nothing."""
    return Event.FAIL if changes_nothing(effect) else Event.LOSE


def advance(state: State, event: Event) -> State:
    try:
        return TRANSITIONS[state][event]
    except KeyError:
        raise IllegalTransition(f'A call that is {state} cannot take the step "{event}".') from None
