"""Serves the files from images/fakes/mirrors.sh, so that a Pod without internet access can install Codex."""

import json
from pathlib import Path

from aiohttp import web


def add_routes(app: web.Application, directory: Path) -> None:
    # One entry per tarball: the package's own package.json, and `dist` with a bare file name.
    releases = [json.loads(path.read_bytes()) for path in sorted(directory.glob("npm/*.json"))]

    async def describe_package(request: web.Request) -> web.Response:
        name, tarball_base_url = request.match_info["name"], f"{request.scheme}://{request.host}/npm/-"
        versions = {
            release["version"]: release
            | {"dist": release["dist"] | {"tarball": f"{tarball_base_url}/{release['dist']['tarball']}"}}
            for release in releases
            if release["name"] == name
        }
        if not versions:
            raise web.HTTPNotFound
        # The platform builds are prereleases of the same package, such as 1.2.3-linux-x64.
        latest_version = next(version for version in versions if "-" not in version)
        return web.json_response({"name": name, "dist-tags": {"latest": latest_version}, "versions": versions})

    app.router.add_static("/node", directory / "node")
    app.router.add_static("/apt", directory / "apt")
    app.router.add_static("/npm/-", directory / "npm")
    app.router.add_get("/npm/{name:.+}", describe_package)
