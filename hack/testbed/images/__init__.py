"""Builds the images of images/, with Docker if an engine is running and otherwise with buildah."""

from testbed.images.builder import build_image, build_images
from testbed.images.image import LocalImage

__all__ = ["LocalImage", "build_image", "build_images"]
