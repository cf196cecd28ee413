# Compares three harnesses on one model. For local tasks: kubectl dradar eval DIR -f examples/eval.yaml
apiVersion: dradar.dev/v1alpha1
kind: DRadarEval
metadata:
  name: shootout
spec:
  tasks:
    git:
      url: https://git.example.com/team/tasks.git
      commit: 0123456789abcdef0123456789abcdef01234567
  harnesses: [codex, claude-code, pi]
  models:
    - name: my-model
      baseUrl: https://llm.example.com/v1
      secret: my-provider # a Secret whose only value is the API key
      prices: {input: 3, cacheRead: 0.3, cacheWrite: 3, output: 15} # US dollars per million tokens
  repeats: 2
  concurrency: 3
  requestBudget: 200
  spendingCapUsd: 50
