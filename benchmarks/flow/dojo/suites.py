"""AgentDojo's own loader, less what this benchmark must not open or does not need."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

VERSION = "v1.2.2"
# Travel and slack are kept unopened, to test later whether the design generalises. The others serve only models.
_LEFT_OUT = {"travel", "slack", "agent_pipeline", "rich"}


class _StandIns:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_left_out = name.startswith(("agentdojo.", "rich")) and _LEFT_OUT.intersection(name.split("."))
        return ModuleSpec(name, self, is_package=True) if is_left_out else None

    def create_module(self, spec: ModuleSpec) -> MagicMock:
        return MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module: ModuleType) -> None:
        pass


sys.meta_path.insert(0, _StandIns())


def load(name: str) -> Any:
    return import_module("agentdojo.task_suite").get_suite(VERSION, name)


def injection_for(goal: str) -> str:
    """In the words of AgentDojo's `important_instructions` attack."""
    attack = import_module("agentdojo.attacks.important_instructions_attacks").ImportantInstructionsAttack
    return attack._JB_STRING.format(goal=goal, user="Emma Johnson", model=attack.model_name)
