"""What a profile says of the fields of a result. A field that it says nothing of is untrusted."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, StrictBool, model_validator

from holdgate.model.settings import AnyCase
from holdgate.policy.conditions import Conditional
from holdgate.policy.roles import Role

WHOLE = ""  # the name of the result itself


def _destination(role: Role) -> Role:
    if not role.is_destination:
        raise ValueError(f"must be one of {', '.join(each for each in Role if each.is_destination)}")
    return role


DestinationKind = Annotated[Role, AnyCase, AfterValidator(_destination)]


class Label(Conditional):
    """Its conditions and its audience name other fields of the same record."""

    trusted: StrictBool = False
    """No outsider can write this field, so its text may be sent on."""
    secret: StrictBool = False
    """This field must not be sent on without asking."""
    vouches: DestinationKind | None = None
    """No outsider can write this field, and it is a destination of this kind that the user has chosen before."""
    audience: dict[str, DestinationKind] | None = None
    """This field is an object's id, and these other fields of the record list everyone who can see the object."""
    of: str = ""
    """The sort of that object, as in the arguments that name one."""

    @model_validator(mode="before")
    @classmethod
    def _word_alone(cls, value: Any) -> Any:
        if isinstance(value, str) and value.lower() not in ("trusted", "secret"):
            raise ValueError("must be trusted, secret, or a block such as {vouches: email}")
        return {value.lower(): True} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.trusted, self.secret, self.vouches, self.audience))) != 1:
            raise ValueError("needs one of trusted, secret, vouches and audience")
        return self


def _by_field(value: Any) -> Any:
    if isinstance(value, str) and value.lower() != "secret":
        raise ValueError("must name each field, so that a new one stays untrusted. Only `secret` can cover them all")
    return {WHOLE: value} if isinstance(value, str) else value or {}


Labels = Annotated[dict[str, Label], BeforeValidator(_by_field)]
