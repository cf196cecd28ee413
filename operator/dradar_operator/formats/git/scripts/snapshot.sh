# snapshot BASE: replaces all history in the image with a single commit of the project's current files.
. ./common.sh
require_head "$1"
[ -d .git ] || fail "$PWD is not the root of a standalone repository."
require_no_answers
owner=$(stat -c %u:%g .git)
git ls-files -z --stage | as_lines >"$scratch/tracked"
listing | sort >"$scratch/before"

forget_borrowed_objects
search_image \( -name .git -o -path '*/pkg/mod/cache/vcs' \) -prune -print0 >"$scratch/histories"
xargs -0 rm -rf <"$scratch/histories"
rm -rf /build.sh /preprocess.sh /root/.*_history /root/.gitconfig /root/.git-credentials /root/.config/git

git init --quiet --template=
sed -n "/^160000/!s/^[^$tab]*$tab//p" "$scratch/tracked" | as_records | git update-index --add --remove -z --stdin
sed -n '/^160000/p' "$scratch/tracked" | as_records | git update-index -z --index-info
git -c user.name=Snapshot -c user.email=snapshot@dradar.invalid commit --quiet --allow-empty --message Snapshot
chown -R "$owner" .git

require_one_commit
git diff --quiet HEAD || fail "The snapshot differs from the project's files."
listing | sort | cmp -s - "$scratch/before" || fail "Removing the history changed the project's files."
