# mark STATE: records the baseline of the workdir in the directory STATE, before the agent starts.
state=$1
. ./common.sh
. ./tracking.sh
mark
