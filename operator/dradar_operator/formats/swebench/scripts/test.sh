#!/bin/bash
# Grades the agent's patch by SWE-bench Pro's procedure. A fault that is not the patch's leaves no reward.
logs=/logs/verifier

finish() {
  # The patched code has run as this user, and may have left a reward of its own.
  rm -rf "$logs"/reward.*
  [ -z "$1" ] || echo "$1" >"$logs/reward.txt"
  echo "$2"
  exit
}
ungraded() { finish "" "Not graded: $1"; }

. /tests/task.sh
. /tests/environment.sh
export DRADAR_WORKERS=$task_workers GOMAXPROCS=$task_workers PYTEST_XDIST_AUTO_NUM_WORKERS=$task_workers
export NODE_OPTIONS="$NODE_OPTIONS --require /tests/few-cpus.cjs"
python=$(command -v python || command -v python3) || ungraded "the image has no Python for the parser."

[ -f /logs/artifacts/patch.diff ] || ungraded "no patch was collected from the agent's container."
[ ! -f /logs/artifacts/left-out.txt ] || sed 's/^/Left out of the patch, /' /logs/artifacts/left-out.txt
[ -s /logs/artifacts/patch.diff ] || finish 0 "The agent changed nothing."
mkdir -p /workspace && cp /logs/artifacts/patch.diff /tests/run_script.sh /tests/parser.py /workspace/ ||
  ungraded "/workspace cannot be written."
cd /app || ungraded "the image has no /app."
git rev-parse --git-dir >/dev/null 2>&1 || git config --global --add safe.directory /app

# The agent began with what the image's build had changed. That is kept in the files that it edited, and in no others.
edited=()
while IFS=$'\t' read -r -d '' _ _ path; do
  edited+=(":(literal)$path")
done < <(git apply --numstat -z /workspace/patch.diff)
[ "${#edited[@]}" != 0 ] || finish 0 "The patch does not apply."
git diff --binary --no-ext-diff "$task_base" -- "${edited[@]}" >/workspace/build.diff &&
  git reset --quiet --hard "$task_base" && git checkout --quiet "$task_base" &&
  { [ ! -s /workspace/build.diff ] || git apply --whitespace=nowarn /workspace/build.diff; } ||
  ungraded "the base commit cannot be checked out."
git apply --verbose --whitespace=nowarn /workspace/patch.diff || finish 0 "The patch does not apply."

(eval "$task_bring_tests") || ungraded "the hidden tests cannot be checked out."
[ -z "$task_fixtures" ] || git checkout "$task_fixture_commit" -- $task_fixtures ||
  ungraded "the test fixtures cannot be checked out."
if [ -n "$task_install_headers" ] && [ ! -d /usr/include/linux ]; then
  if command -v apk >/dev/null; then
    apk add --no-cache linux-headers
  else
    apt-get update && apt-get install --yes --no-install-recommends linux-libc-dev
  fi || ungraded "the Linux headers cannot be installed."
fi

bash /workspace/run_script.sh ${task_selected:+"$task_selected"} >/workspace/stdout.log 2>/workspace/stderr.log
rm -rf /workspace/output.json
"$python" /workspace/parser.py /workspace/stdout.log /workspace/stderr.log /workspace/output.json
for file in stdout.log stderr.log output.json; do
  [ ! -f "/workspace/$file" ] || tail -c 8388608 "/workspace/$file" >"$logs/$file"
done
[ -s /workspace/output.json ] || ungraded "the parser wrote no output."
reward=$("$python" -I /tests/score.py /tests/required.json /workspace/output.json) ||
  ungraded "the parser's output cannot be read."
finish "$reward" "The reward is $reward."
