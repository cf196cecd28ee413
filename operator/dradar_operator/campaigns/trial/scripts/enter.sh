# Usage: enter WORKDIR
# Print the UID, GID, home and working directory of the image. As root, also create the directories that tasks expect.
printf '%s\n' "$(id -u)" "$(id -g)" "${HOME:-/}" "$PWD"
[ "$(id -u)" = 0 ] || exit 0
mkdir -p "${1:-.}" /logs/agent /logs/verifier /logs/artifacts && chmod 777 /logs/agent /logs/verifier /logs/artifacts || exit
# Some tasks grade only commits, so Git needs an identity. A task's or an agent's own overrides this system-level one.
if command -v git >/dev/null && ! git config --system user.email >/dev/null; then
  git config --system user.email agent@dradar.invalid && git config --system user.name Agent
fi >&2
exit 0
