# prune BASE: keeps the base commit, its ancestors and their tags, and deletes every other commit.
. ./common.sh
require_head "$1"
cd "$(git rev-parse --show-toplevel)"
[ -d .git ] || fail "$PWD is a linked work tree or a submodule, so its history belongs to another repository."
git worktree prune
[ ! -d .git/worktrees ] || fail "$PWD has other work trees, which may contain later commits."
owner=$(stat -c %u:%g .git)
branch=$(git symbolic-ref --quiet HEAD) || branch=
git for-each-ref --merged HEAD --format='%(objectname) %(refname)' refs/tags $branch >"$scratch/refs"
git rev-list HEAD >"$scratch/ancestors"
[ ! -f .git/shallow ] || grep -Fxf .git/shallow "$scratch/ancestors" >"$scratch/shallow" || rm "$scratch/shallow"

# Repack, because an existing pack may store an old blob as a delta against a later one.
mkdir .git/new-pack
{ echo "$head" && cut -d' ' -f1 "$scratch/refs"; } | git pack-objects --quiet --revs .git/new-pack/pack >/dev/null
forget_borrowed_objects
git config --local --name-only --list | sed -n 's/^\(\(remote\|branch\)\..*\)\.[^.]*$/\1/p' | sort -u |
  while read -r section; do git config --local --remove-section "$section"; done
git config --local --unset-all extensions.refstorage || true
find .git -mindepth 1 -maxdepth 1 ! -name new-pack ! -name config ! -name hooks ! -name info ! -name modules \
  ! -name lfs -exec rm -rf {} +
rm -f .git/info/refs .git/info/grafts

mkdir .git/objects .git/refs
mv .git/new-pack .git/objects/pack
[ ! -f "$scratch/shallow" ] || cp "$scratch/shallow" .git/
echo "$head" >.git/HEAD
awk '{ print "create", $2, $1 }' "$scratch/refs" | git -c core.logAllRefUpdates=false update-ref --stdin
[ -z "$branch" ] || echo "ref: $branch" >.git/HEAD
git read-tree HEAD
git update-index -q --refresh || true
chown -R "$owner" .git

require_head "$1"
require_only_the_past
