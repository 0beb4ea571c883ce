"""A server written with the official SDK, so that each feature is tried against code that is not ours."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Audio, Context, Elicit, Image, MCPServer, Resolve
from mcp.types import Completion
from pydantic import BaseModel, Field

server = MCPServer("sdk", instructions="Be kind.")


class Weather(BaseModel, extra="forbid"):
    city: str
    degrees: int


class Name(BaseModel):
    name: str


@server.tool()
def weather(city: str) -> Weather:
    return Weather(city=city, degrees=21)


@server.tool()
def media():
    return [Image(data=b"png", format="png"), Audio(data=b"wav", format="wav")]


@server.tool()
async def count(ctx: Context) -> str:
    for step in (1, 2, 3):
        await ctx.report_progress(step, 3)
    return "counted"


def ask_name() -> Elicit[Name]:
    return Elicit("Who are you?", Name)


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"Hello, {who.name}"


@server.tool()
def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return f"Routed to {region}"


@server.resource("notes://today")
def today() -> str:
    return "Buy milk"


@server.resource("notes://private")
def private() -> str:
    return "A diary"


@server.prompt()
def review(language: str) -> str:
    return f"Review this {language}"


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=["python", "pascal"])


server.run(*sys.argv[1:2], **({"port": int(sys.argv[2])} if sys.argv[2:] else {}))
