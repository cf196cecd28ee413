"""A Python package index with two wheels: a dependency, and the sample project, which egress policies block."""

import io
import re
import zipfile

from aiohttp import web

from fakes.projects import PROJECT

DEPENDENCY = "fake-dependency"


def add_routes(app: web.Application) -> None:
    files = {name: f"{_to_module_name(name)}-1.0-py3-none-any.whl" for name in (DEPENDENCY, PROJECT)}
    wheels = {file: _build_wheel(name) for name, file in files.items()}

    async def list_files(request: web.Request) -> web.Response:
        file = files.get(re.sub(r"[-_.]+", "-", request.match_info["name"].lower()))
        if file is None:
            raise web.HTTPNotFound
        return web.Response(text=f'<!DOCTYPE html><a href="/pypi/packages/{file}">{file}</a>', content_type="text/html")

    async def download_wheel(request: web.Request) -> web.Response:
        if request.match_info["file"] not in wheels:
            raise web.HTTPNotFound
        return web.Response(body=wheels[request.match_info["file"]])

    app.router.add_get("/pypi/simple/{name}/", list_files)
    app.router.add_get("/pypi/packages/{file}", download_wheel)


def _to_module_name(name: str) -> str:
    return name.replace("-", "_")


def _build_wheel(name: str) -> bytes:
    dist_info = f"{_to_module_name(name)}-1.0.dist-info"
    files = {
        f"{_to_module_name(name)}.py": f"NAME = {name!r}\n",
        f"{dist_info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{dist_info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{dist_info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{dist_info}/RECORD"])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return buffer.getvalue()
