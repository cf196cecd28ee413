"""score.py REQUIRED OUTPUT: prints the reward. It runs in the task's image, on whichever Python 3 that has."""

import json
import sys

with open(sys.argv[1], "rb") as required_file, open(sys.argv[2], "rb") as output_file:  # noqa: PTH123
    required = set(json.loads(required_file.read().decode()))
    tests = json.loads(output_file.read().decode())["tests"]
unmet = sorted(required - {test["name"] for test in tests if test["status"] == "PASSED"})
print(len(required) - len(unmet), "of", len(required), "required tests passed.", file=sys.stderr)
for name in unmet[:20]:
    print("Not passed:", ascii(name), file=sys.stderr)
print(0 if unmet else 1)
