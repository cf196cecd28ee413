"""The commands of hack/cluster, hack/images and hack/pin."""

import argparse

from testbed import images, pins
from testbed.entrypoint import exit_on_error
from testbed.lifecycle import ClusterLifecycle, open_cluster
from testbed.process import ToolingError, log_progress
from testbed.providers import choose_provider
from testbed.registry import RemoteRegistry

PRODUCT_IMAGES = (
    *("operator", "sidecar", "toolbox", "embedder"),
    *("codex", "claude-code", "dsh", "hermes", "kimi-code", "oh-my-pi", "opencode", "pi"),
)


def start_cluster(_: argparse.Namespace) -> None:
    with open_cluster(keep=True) as cluster:
        log_progress(cluster.format_access_instructions())


def delete_cluster(_: argparse.Namespace) -> None:
    ClusterLifecycle(choose_provider()).delete_cluster()


def print_cluster_env(_: argparse.Namespace) -> None:
    provider = choose_provider()
    if not provider.is_running():
        raise ToolingError("no local cluster is running. Start one with: hack/cluster up")
    print(provider.get_cluster().format_shell_exports())


def build_images(arguments: argparse.Namespace) -> None:
    if arguments.tag and not arguments.registry:
        raise ToolingError("--tag requires --registry")
    for name in arguments.names:
        directory, _, stage = name.partition(":")
        image = images.build_image(directory, stage or None, fresh=arguments.fresh)
        if arguments.registry:
            print(RemoteRegistry(arguments.registry).publish_image(image, arguments.tag or pins.read_project_version()))
        else:
            print(image.name, image.tag)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    script_parsers = parser.add_subparsers(required=True)

    cluster_commands = script_parsers.add_parser("cluster", prog="hack/cluster").add_subparsers(required=True)
    cluster_commands.add_parser("up", help="start a local cluster and leave it running").set_defaults(
        command=start_cluster
    )
    cluster_commands.add_parser("down", help="delete the local cluster").set_defaults(command=delete_cluster)
    cluster_commands.add_parser("env", help='print its environment: eval "$(hack/cluster env)"').set_defaults(
        command=print_cluster_env
    )

    images_parser = script_parsers.add_parser("images", prog="hack/images")
    images_parser.add_argument(
        "names",
        nargs="*",
        default=PRODUCT_IMAGES,
        metavar="NAME[:STAGE]",
        help=f"a subdirectory of images/ (default: {', '.join(PRODUCT_IMAGES)})",
    )
    images_parser.add_argument("--registry", metavar="PREFIX", help="push each image as PREFIX/dradar-NAME")
    images_parser.add_argument("--tag", help="the tag to push (default: the project's version)")
    images_parser.add_argument(
        "--fresh", action="store_true", help="ignore cached layers, to get a newer Codex for example"
    )
    images_parser.set_defaults(command=build_images)

    script_parsers.add_parser("pin", prog="hack/pin").set_defaults(command=lambda _: pins.write_requirements())
    return parser


def main() -> None:
    arguments = build_parser().parse_args()
    with exit_on_error():
        arguments.command(arguments)


if __name__ == "__main__":
    main()
