"""Builds tar archives with arbitrary members, including malformed ones."""

import io
import tarfile


def make_file_member(name, content=b"x", **fields):
    return make_member(name, tarfile.REGTYPE, size=len(content), **fields)[0], io.BytesIO(content)


def make_link_member(name, target, type_=tarfile.SYMTYPE):
    return make_member(name, type_, linkname=target)


def make_member(name, type_, **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"type": type_, **fields}.items():
        setattr(info, field, value)
    return info, None


def build_tar(*entries):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for entry in entries:
            archive.addfile(*entry)
    return io.BytesIO(buffer.getvalue())
