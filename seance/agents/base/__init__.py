"""What a client's folder provides, in three parts. Code that needs only one part asks for that one."""

from seance.agents.base.integrations import SHARED_SKILLS, Integrations, Invocation, pointing_at
from seance.agents.base.layout import LogLayout
from seance.agents.base.log import Log, SelfReport, path_in_key
from seance.agents.base.parser import APPROVED_AT_A_PROMPT, Parser
from seance.agents.base.recognition import ProcessRecognition, Role

__all__ = [
    "APPROVED_AT_A_PROMPT",
    "SHARED_SKILLS",
    "Client",
    "Integrations",
    "Invocation",
    "Log",
    "LogLayout",
    "Parser",
    "ProcessRecognition",
    "Role",
    "SelfReport",
    "path_in_key",
    "pointing_at",
]


class Client(LogLayout, ProcessRecognition, Integrations):
    name: str  # what people call it
