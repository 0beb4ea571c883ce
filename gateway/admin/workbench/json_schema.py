"""JSON Schemas for editors, from the models that load the files. They take the short forms too."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from holdgate.config.managed import ManagedSettings
from holdgate.config.schema import PolicySettings
from holdgate.model.values import Effect, Json
from holdgate.policy.profile import Profile
from holdgate.policy.roles import Role
from holdgate.service.policy_tests import Expectations

MODELS: dict[str, type[BaseModel]] = {
    "policy": PolicySettings,
    "profile": Profile,
    "managed": ManagedSettings,
    "tests": Expectations,
}
_NULL = {"type": "null"}
_DURATION = {"anyOf": [{"type": "string", "pattern": r"^(0|(\d+(\.\d+)?\s*(ms|[smhd])\s*)+)$"}, {"const": 0}]}
# What each function that reads a short form takes, besides the long one.
_SHORT_FORMS: dict[str, list[Json]] = {
    "_as_text": [{"type": ["integer", "boolean"]}],
    "_auth": [{"enum": ["token", "none"]}],
    "_block_or_none": [{"const": "none"}],
    "_by_field": [{"const": "secret"}],
    "_oauth": [{"const": "oauth"}],
    "_or_none": [{"const": False}],
}
_SHORT_MODELS: dict[str, list[str]] = {"Argument": list(Role), "Label": ["trusted", "secret"]}


def meanings(model: type[BaseModel]) -> dict[str, str]:
    """What each key means, from the docstring under its field. Pydantic would read those at every start."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[model.model_fields[name].alias or name] = " ".join(text.split())
    return found


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Json:
        described = super().model_schema(schema)
        for key, meaning in meanings(schema["cls"]).items():
            self.resolve_ref_schema(described)["properties"][key]["description"] = meaning
        return described

    def function_before_schema(self, schema: Any) -> Json:
        name = getattr(schema["function"]["function"], "__name__", "")
        if name == "parse_duration":
            return dict(_DURATION)
        inner = super().function_before_schema(schema)
        if "items" in inner and name != "_words":
            return {"anyOf": [inner, inner["items"], _NULL]}
        return {"anyOf": [inner, *_SHORT_FORMS[name]]} if name in _SHORT_FORMS else inner

    def default_schema(self, schema: Any) -> Json:
        """A default is in the form that the gateway keeps, which is not always one that can be typed."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(kind: str) -> Json:
    schema = MODELS[kind].model_json_schema(schema_generator=_Generator)
    for name, model in (definitions := schema.get("$defs", {})).items():
        if model.get("type") == "object":
            model["type"] = ["object", "null"]
        if name in _SHORT_MODELS:
            definitions[name] = {"anyOf": [model, {"enum": _SHORT_MODELS[name]}]}
    if tool := definitions.get("ToolProfile"):  # a variant can be just its effect
        variants = tool["properties"]["variants"]
        variants["additionalProperties"] = {"anyOf": [variants["additionalProperties"], {"enum": list(Effect)}]}
    return {"$schema": _Generator.schema_dialect, **schema, "title": f"Holdgate {kind}"}
