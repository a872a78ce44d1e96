"""Real programs, and stand-ins for hosted APIs, on loopback."""

import asyncio
import os
import shutil
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.slack import until


def program(name):
    if found := shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"):
        return found
    return (pytest.fail if os.environ.get("HANDRAIL_TEST_NO_SKIPS") else pytest.skip)(f"{name} is not on PATH")


@asynccontextmanager
async def prometheus(folder):
    """Yields its URL. It scrapes nothing."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (folder / "prometheus.yml").write_text("{}")
    options = ("--config.file=prometheus.yml", "--storage.tsdb.path=metrics", f"--web.listen-address={address}")
    process = await asyncio.create_subprocess_exec(program("prometheus"), *options, "--log.level=error", cwd=folder)

    async def is_ready():
        assert process.returncode is None, "Prometheus did not start"
        try:
            async with aiohttp.request("GET", f"http://{address}/-/ready") as response:
                return response.ok
        except aiohttp.ClientError:
            return False

    try:
        await until(is_ready, timeout=60)
        yield f"http://{address}"
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@asynccontextmanager
async def hosted_api(token, replies):
    """Yields its URL, and each request as (method and path, body, headers). A list of replies is given in turn."""
    requests = []

    async def serve(request):
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise web.HTTPUnauthorized
        body = await request.json() if request.content_type == "application/json" else dict(await request.post())
        requests.append((f"{request.method} {request.path_qs}", body, request.headers))
        reply = replies[f"{request.method} {request.path}"]
        reply = reply.pop(0) if request.method != "GET" and isinstance(reply, list) else reply
        return web.Response(status=reply) if isinstance(reply, int) else web.json_response(reply)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", serve)
    async with TestServer(app) as server:
        yield str(server.make_url("")), requests
