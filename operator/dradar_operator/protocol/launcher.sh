# PID 1 of the task container. It starts the sidecar's jobs there, one at a time and at most once per name.
# As each job's parent it alone receives the exit code, and as PID 1 it is immune to `kill -9 -1`.
# Every command is idempotent, and the reply to each is the complete state.
control_dir=$1
until [ -p "$control_dir/commands" ]; do sleep 0.05 2>/dev/null || sleep 1; done
exec 3<>"$control_dir/commands" 4<>"$control_dir/replies"
# A restarted container gets a new ID, and so ignores commands that were addressed to this one.
read -r launcher_id </proc/sys/kernel/random/uuid
# A shell starts background jobs with INT and QUIT ignored, and the task's programs would inherit that.
reset_signals='/usr/bin/env --default-signal'
$reset_signals true 2>/dev/null || reset_signals=''
# In its own process group, a job's `kill 0` is not mistaken for an eviction, and its children can be killed with it.
new_session=setsid
$new_session true 2>/dev/null || new_session=''
job=- code=- pid='' evicted=0 started_jobs=/
trap 'evicted=1' TERM INT
trap : CHLD # interrupts `read`, so that an exit is reported immediately
report_state() { echo "state $launcher_id $job $code $evicted" >&4; }
report_state

while :; do
  # An interrupted `read` may have assigned a partial line.
  read -r verb target name <&3 || verb='' target=''
  [ "$target" = "$launcher_id" ] && case $verb in
    run)
      if [ -z "$pid" ] && [ "${started_jobs#*/"$name"/}" = "$started_jobs" ]; then
        job=$name code=- started_jobs=$started_jobs$name/
        # shellcheck disable=SC2086
        $new_session $reset_signals /bin/sh "$control_dir/$name.sh" 3<&- 4<&- &
        pid=$!
      fi ;;
    terminate) [ -z "$pid" ] || kill -s TERM "$pid" ;;
    kill) [ -z "$pid" ] || kill -KILL "-$pid" || kill -KILL "$pid" ;;
    # Outside a container this would kill every process of the user.
    sweep) [ $$ != 1 ] || kill -KILL -1 ;;
    quit) exit 0 ;;
  esac 2>/dev/null
  if [ -n "$pid" ] && ! kill -0 "$pid" 2>/dev/null; then
    wait "$pid"
    code=$? pid='' verb=exited
  fi
  [ -z "$verb" ] || report_state
done
