"""FastMCP's proxy, with its defaults, in front of the command given as arguments. `--port N` first serves HTTP."""

import sys

from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

command, options = sys.argv[1:], {}
if command[0] == "--port":
    command, options = command[2:], {"transport": "http", "port": int(command[1]), "log_level": "error"}
create_proxy(StdioTransport(command[0], command[1:])).run(show_banner=False, **options)
