apiVersion: v2
name: dradar-operator
description: Runs coding-agent benchmarks, with one Pod for each task
type: application
version: 0.1.0
appVersion: 0.1.0
# The operator needs native sidecar containers, and service account tokens that identify their Pod.
kubeVersion: ">=1.30.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
