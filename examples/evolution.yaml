# Evolves guidance for Codex on SWE-bench Pro, with the RHO method's default parameters.
# For a local directory of SWE-bench Pro rows: kubectl dradar evolve DIR -f examples/evolution.yaml
apiVersion: dradar.dev/v1alpha1
kind: DRadarEvolution
metadata:
  name: retro
spec:
  harness: codex
  model:
    name: my-model
    baseUrl: https://llm.example.com/v1
    secret: my-provider # a Secret whose only value is the API key
    prices: {input: 3, cacheRead: 0.3, cacheWrite: 3, output: 15} # US dollars per million tokens
  tasks:
    git:
      url: https://git.example.com/team/rows.git
      commit: 0123456789abcdef0123456789abcdef01234567
    swebenchPro:
      rows: swebench-pro.jsonl
      scripts:
        url: https://github.com/scaleapi/SWE-bench_Pro-os
        commit: 0c64e26f00b9c190432de7fc520c8ceed5c25518
  egress:
    indexes: # the only URLs that the agent can download from; the task's own project is blocked
      - {url: https://packages.example.com/simple, format: pypi}
  concurrency: 8
  spendingCapUsd: 500
