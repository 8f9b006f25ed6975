"""Starts the server in the arguments with the protocol's own client, and makes the calls on standard input."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
        answers = []
        for name, arguments in json.load(sys.stdin):
            result = await session.call_tool(name, arguments)
            text = result.content[0].text
            answers.append({"error": text} if result.is_error else json.loads(text))
        listed = {tool.name: tool.annotations.read_only_hint for tool in tools}
        print(json.dumps({"tools": listed, "answers": answers}))


asyncio.run(main())
