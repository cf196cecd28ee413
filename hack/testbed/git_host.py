"""A fake code host: a Pod in the fakes' namespace that serves repositories over Git's dumb HTTP protocol."""

import base64
import tempfile
from pathlib import Path

from testbed.cluster import KubernetesCluster
from testbed.installation import FAKES_NAMESPACE
from testbed.namespace_client import Json, NamespaceClient
from testbed.process import run


class GitHost:
    def __init__(self, cluster: KubernetesCluster, busybox_image: str, pod_name: str) -> None:
        self._pod_name = pod_name
        self._client = NamespaceClient(cluster, FAKES_NAMESPACE)
        self._client.run_kubectl("delete", "pod", pod_name, "--ignore-not-found")
        self.address = self._client.start_pod(pod_name, busybox_image, ["httpd", "-f", "-p", "80", "-h", "/tmp"])

    def push_directory(self, directory: Path) -> Json:
        """Commit the content of `directory` to a new repository, and return a Git source for that commit."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            git_directory, archive = Path(temporary_directory, "repository"), Path(temporary_directory, "archive")
            git = ("git", "--git-dir", git_directory, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
            run(*git, "init", "--bare")
            run(*git, "--work-tree", directory, "add", "--all")
            run(*git, "--work-tree", directory, "commit", "--message", "Add the files")
            run(*git, "gc", "--quiet")
            run(*git, "update-server-info")
            commit = run(*git, "rev-parse", "HEAD").stdout.strip()
            run("tar", "--create", "--file", archive, "--directory", git_directory, ".")
            extract_script = f"mkdir -p /tmp/{commit} && base64 -d | tar -x -C /tmp/{commit}"
            content = base64.b64encode(archive.read_bytes()).decode()
            self._client.run_kubectl("exec", "--stdin", self._pod_name, "--", "sh", "-c", extract_script, input=content)
        return {"url": f"http://{self.address}/{commit}", "commit": commit}
