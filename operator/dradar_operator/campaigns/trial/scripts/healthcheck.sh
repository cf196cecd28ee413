# Usage: healthcheck TIMEOUT INTERVAL START_PERIOD START_INTERVAL RETRIES COMMAND...
# Repeat COMMAND until it succeeds, or until it has failed RETRIES times after START_PERIOD. Times are in seconds.
timeout=$1 interval=$2 start_period_end=$(($(date +%s) + $3)) start_interval=$4 retries=$5 failure_count=0
shift 5
until timeout -s KILL "$timeout" "$@"; do
  if [ "$(date +%s)" -lt "$start_period_end" ]; then
    sleep "$start_interval"
  elif [ $((failure_count += 1)) -ge "$retries" ]; then
    echo "the healthcheck failed $failure_count times" >&2
    exit 1
  else
    sleep "$interval"
  fi
done
