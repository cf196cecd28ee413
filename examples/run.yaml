# Runs four tasks from DRadar's DeepSWE library, two at a time. Create the two Secrets first:
#
#   kubectl create secret generic my-dradar --from-file=github_id --from-file=scoring_key
#   kubectl create secret generic my-codex --from-file=auth.json=$HOME/.codex/auth.json
apiVersion: dradar.dev/v1alpha1
kind: DRadarRun
metadata:
  name: tonight
spec:
  harness: codex
  library: deepswe
  total: 4
  concurrency: 2  # kubectl scale dradarrun/tonight --replicas=3
  scoringSecret: my-dradar
  modelSecret: my-codex
