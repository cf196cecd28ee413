"""The command that commits an agent's changes, so that the recommendation's collect command includes them."""

# Every process of the agent has exited, so any lock file is stale. `git add` fails on a nested repository without a
# commit, which `git ls-files` lists as a directory. Ignoring any other failure would omit work from the patch.
_COMMIT_SCRIPT = """git=$(git rev-parse --absolute-git-dir) || exit
rm -f "$git/index.lock" "$git/HEAD.lock" "$git/$(git symbolic-ref -q HEAD).lock"
git add -A --ignore-errors ||
  { git diff --quiet --ignore-submodules && ! git ls-files --others --exclude-standard | grep -v '/$' >&2; } || exit 1
git diff --cached --quiet || git commit -q -m "Agent's changes" || exit
git rev-parse HEAD"""
# A project's hooks and settings must not be able to reject the agent's changes.
_GIT_CONFIG = {"core.hooksPath": "/dev/null", "commit.gpgSign": "false", "safe.directory": "*", "gc.auto": "0"}

COMMIT_ARGV = ["/bin/sh", "-c", _COMMIT_SCRIPT]
# Task images have no Git identity.
COMMIT_ENV = {
    **{f"GIT_{role}_NAME": "dradar-operator" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "operator@dradar.invalid" for role in ("AUTHOR", "COMMITTER")},
    "GIT_CONFIG_COUNT": str(len(_GIT_CONFIG)),
    **{f"GIT_CONFIG_KEY_{index}": key for index, key in enumerate(_GIT_CONFIG)},
    **{f"GIT_CONFIG_VALUE_{index}": value for index, value in enumerate(_GIT_CONFIG.values())},
}
