set -e -o pipefail
tab=$(printf '\t')

fail() {
  echo "$*" >&2
  exit 1
}

# Git reads no settings of the image's users, and none from the environment.
scratch=$(mktemp -d "${state:-/tmp/dradar}.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
printf '[safe]\ndirectory = *\n[core]\nfsmonitor =\nhooksPath = /dev/null\n[gc]\nauto = 0\n' >"$scratch/.gitconfig"
git() {
  env -i PATH="$PATH" HOME="$scratch" LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 GIT_NO_REPLACE_OBJECTS=1 \
    git "$@"
}

# Lists of paths have one a line. A newline within a path is written as \1.
as_lines() { tr '\n\0' '\1\n'; }
as_records() { tr '\1\n' '\n\0'; }

# SIZE KIND-AND-TIME PATH, with tabs, of each file and link here that is no cache. No link is followed.
listing() {
  find . -xdev \( -name .git -o -name node_modules -o -name .yarn -o -name __pycache__ -o -name .pytest_cache \
    -o -name .mypy_cache -o -name .ruff_cache -o -name '*.pyc' -o -name '*.tsbuildinfo' -o -name '*[[:cntrl:]]*' \
    -o -path "./tmp/dradar.*" \) -prune -o \( -type f -o -type l \) -print0 |
    xargs -0 -r stat -c "%s$tab%A %z$tab%n" | sed "s|$tab\./|$tab|"
}

require_head() {
  which git >/dev/null || fail "The image has no git."
  head=$(git rev-parse --quiet --verify HEAD) || fail "$PWD is not a Git checkout."
  [ "$head" = "$(git rev-parse --quiet --verify "$1^{commit}")" ] || fail "$PWD is at $head, not at the base commit $1."
}

# Every commit that the repository stores, whether or not anything leads to it.
stored_commits() {
  git cat-file --batch-all-objects --batch-check | awk '$2 == "commit" { print $1 }' | sort -u
}

require_only_the_past() {
  [ "$(stored_commits)" = "$(git rev-list HEAD | sort)" ] || fail "Some commits are not in HEAD's past."
  [ -z "$(git remote)" ] || fail "The repository has a remote."
}

require_one_commit() {
  require_only_the_past
  [ "$(git rev-list --count HEAD)" = 1 ] || fail "The repository has more than one commit."
}

# find, wherever a build may have left something.
search_image() {
  for place in "$PWD" /app /root /opt /workspace /home /go; do
    [ ! -d "$place" ] || find "$place/" -xdev "$@"
  done
}

require_no_answers() {
  answers=$(search_image \( -name gold.patch -o -name gold_patch.diff -o -name test_patch.diff \
    -o -name ground_truth.json -o -name preds.json -o -name predictions.jsonl \) -print | sort -u)
  [ -z "$answers" ] || fail "The image has files that look like answers:" $answers
}

# A repository that lends its objects has the future too.
forget_borrowed_objects() {
  git count-objects -v | sed -n 's|^alternate: \(/.*/objects\)$|\1|p' | as_records | xargs -0 rm -rf
}
