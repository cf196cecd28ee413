# preflight STATE HISTORY BASE FIX: prints {"checks": {NAME: PROBLEM}, "manifests": [[PATH, CONTENT]]}.
# Problems, paths and contents are in Base64. HISTORY is snapshot, pruned or untouched.
state=$1 history=$2 base=$3 fix=$4
. ./common.sh
. ./tracking.sh

check_history() {
  case $history in
    snapshot) require_one_commit ;;
    pruned) require_head "$base"; require_only_the_past ;;
  esac
}

check_fix_commit() {
  find / "$PWD/" -xdev -type d -name objects >"$scratch/stores"
  # Read each object store directly, because its parent may no longer be a valid repository.
  open_own_git
  while IFS= read -r store; do
    [ -d "$store/pack" ] || continue
    echo "$store" >"$scratch/git/objects/info/alternates"
    if own_git cat-file -e "$fix" 2>/dev/null; then fail "The fix commit is in $store."; fi
  done <"$scratch/stores"
}

check_environment() {
  env >"$scratch/environment"
  hostname >"$scratch/hostname"
  tr '\0' '\n' </proc/1/environ >"$scratch/first process's environment"
  for location in environment hostname "first process's environment"; do
    if grep -qi "${fix:0:8}" "$scratch/$location"; then fail "The fix commit is named in the $location."; fi
  done
}

check_answers() {
  for directory in /tests /solution; do
    [ -z "$(ls -A "$directory" 2>/dev/null)" ] || fail "The image has $directory, where the agent can read it."
  done
  require_no_answers
}

check_changes() {
  mark
  echo "A trial edit." >dradar-preflight.txt
  changes "$state/trial"
  rm dradar-preflight.txt
  grep -qs '^+A trial edit\.$' "$state/trial/patch.diff" || [ -s "$state/trial/files/dradar-preflight.txt" ] ||
    fail "A test edit is missing from the captured changes. Does the project ignore new files?"
}

encode_json_base64() { printf '"%s"' "$(base64 | tr -d '\n')"; }

checks="answers changes"
[ "$history" = untouched ] || checks="history $checks"
[ -z "$fix" ] || checks="fix_commit environment $checks"
printf '{"checks": {'
separator=
for check in $checks; do
  # The check must not run inside a condition, where the shell ignores set -e.
  set +e
  (set -e; "check_$check") >"$scratch/output" 2>&1
  status=$?
  set -e
  [ "$status" != 0 ] || : >"$scratch/output"
  [ "$status" = 0 ] || [ -s "$scratch/output" ] || echo "The check exited with status $status." >"$scratch/output"
  printf '%s"%s": %s' "$separator" "$check" "$(tail -c 1000 "$scratch/output" | encode_json_base64)"
  separator=,
done

printf '}, "manifests": ['
separator=
{
  printf '%s\n' pyproject.toml setup.cfg setup.py go.mod package.json
  { git ls-files -z '*/package.json' 2>/dev/null || true; } | as_lines |
    awk '!/(^|\/)(node_modules|vendor|vendored|third[-_]party|\.yarn|fixtures|__fixtures__|testdata)\//'
} | while IFS= read -r path; do
  [ -f "$path" ] || continue
  printf '%s[%s, %s]' "$separator" "$(printf %s "$path" | encode_json_base64)" \
    "$(head -c 262144 "./$path" | encode_json_base64)"
  separator=,
done
echo ']}'
