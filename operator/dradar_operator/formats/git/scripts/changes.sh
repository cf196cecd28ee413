# changes STATE OUTPUT: patch.diff, or without Git files/ and deleted.txt. left-out.txt names what is in neither.
state=$1
. ./common.sh
. ./tracking.sh
changes "$2"
