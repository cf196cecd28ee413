# Usage: clear-forgeries USER
# Delete the reward files that USER owns.
find /logs/verifier -name 'reward.*' -user "$1" -prune -exec rm -rf {} +
