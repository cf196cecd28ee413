# Installs the latest Codex from npm under /dradar-agent, as the task's user. Installs Node first if it is missing.
has_node() {
  node -e 'process.exit(parseInt(process.versions.node) >= 16 ? 0 : 1)' >/dev/null 2>&1 && npm --version >/dev/null 2>&1
}

install_node_from_packages() {
  [ "$(id -u)" = 0 ] || return 1
  if command -v apt-get >/dev/null; then
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nodejs npm
  elif command -v apk >/dev/null; then
    apk add nodejs npm
  else
    dnf install -y nodejs npm
  fi
}

install_node_from_archive() {
  python3 - "$NODE_URL" <<'PYTHON'
import hashlib, io, os, platform, re, sys, tarfile, urllib.request

def fetch_file(name):
    return urllib.request.urlopen(f"{sys.argv[1]}/{name}", timeout=120).read()

if platform.libc_ver()[0] != "glibc":
    sys.exit("the image has no Node, and Node's official archives need glibc")
cpu = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())
archive_match = re.search(rf"^(\w+)  (node-v[\d.]+-linux-{cpu})\.tar\.gz$", fetch_file("SHASUMS256.txt").decode(), re.M)
if not archive_match:
    sys.exit(f"{sys.argv[1]} has no Node for {platform.machine()}")
archive = fetch_file(f"{archive_match[2]}.tar.gz")
if hashlib.sha256(archive).hexdigest() != archive_match[1]:
    sys.exit("the Node archive does not match SHASUMS256.txt")
tarfile.open(fileobj=io.BytesIO(archive)).extractall("/dradar-agent")
os.rename(f"/dradar-agent/{archive_match[2]}", "/dradar-agent/node")
PYTHON
  hash -r
}

has_node || { install_node_from_packages && has_node; } || install_node_from_archive
echo "node $(node --version)"
npm install --prefix /dradar-agent/codex --cache /dradar-agent/npm-cache --no-audit --no-fund --no-update-notifier \
  @openai/codex@latest
