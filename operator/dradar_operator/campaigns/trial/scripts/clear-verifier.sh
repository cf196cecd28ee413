# Usage: clear-verifier
# Recreate the verifier's output directory, which discards anything that the agent wrote there.
set -e
[ ! -L /logs ] || rm /logs
rm -rf /logs/verifier
mkdir -p /logs/verifier
# The sticky bit prevents an agent that runs as another user from replacing the reward file.
chmod 1777 /logs/verifier
chmod a+x /tests/test.sh
