# Generated from operator/dradar_operator/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dradarruns.dradar.dev
spec:
  group: dradar.dev
  scope: Namespaced
  names:
    kind: DRadarRun
    plural: dradarruns
    singular: dradarrun
    shortNames:
    - drun
    categories:
    - dradar
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.concurrency
        statusReplicasPath: .status.running
    additionalPrinterColumns:
    - name: Library
      type: string
      jsonPath: .spec.library
    - name: State
      type: string
      jsonPath: .status.state
    - name: Total
      type: integer
      jsonPath: .spec.total
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Graded
      type: integer
      jsonPath: .status.scored
    - name: Halted
      type: integer
      jsonPath: .status.halted
    - name: Score
      type: number
      jsonPath: .status.meanScore
    - name: Concurrency
      type: integer
      jsonPath: .spec.concurrency
      priority: 1
    - name: Model
      type: string
      jsonPath: .spec.model
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A campaign that runs tasks recommended by DRadar, uploads the results and waits for their grades.
        properties:
          spec:
            properties:
              concurrency:
                default: 1
                description: The maximum number of agents that run at once; each running agent holds one slot. `kubectl scale`
                  sets this field. Lowering it does not stop running agents.
                maximum: 1000
                minimum: 0
                type: integer
              prefetch:
                maximum: 1000
                minimum: 0
                type: integer
                description: 'The number of additional Pods to prepare in advance, so that the next agent starts as soon as
                  a slot is free. Default: half of `concurrency`.'
              suspend:
                default: false
                description: If true, no further agent starts and the waiting Pods are deleted. Running agents finish.
                type: boolean
              pod:
                description: Scheduling settings and resources of the task Pods. A change applies to tasks whose agent has
                  not started.
                properties:
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$
                        description: 'The task container''s resource requests, such as `cpu: "2"`. Each entry overrides the
                          Helm default.'
                        type: object
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$
                        description: 'The task container''s resource limits, such as `memory: 8Gi` or `nvidia.com/gpu: 1`.'
                        type: object
                    type: object
                    description: The CPU, memory, storage and devices of the task container.
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: Labels that the node must have.
                  tolerations:
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                      type: object
                    type: array
                    description: Tolerations, as in a Pod's spec.
                  affinity:
                    x-kubernetes-preserve-unknown-fields: true
                    type: object
                    description: Affinity rules, as in a Pod's spec.
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The Pod's PriorityClass. Prefer one that is not preempted, because an interrupted agent is
                      not resumed.
                    x-kubernetes-validations:
                    - message: priorityClassName must not start with system-
                      rule: '!self.startsWith(''system-'')'
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The Pod's RuntimeClass.
                  imagePullSecrets:
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    type: array
                    description: The names of the Secrets to use for pulling images.
                  queueName:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The Kueue LocalQueue for the Pods. Choose one without preemption. Time in the queue counts
                      toward no timeout.
                type: object
              keepFailedPodSeconds:
                maximum: 604800
                minimum: 0
                type: integer
                description: 'How long to keep a halted task''s Pod for inspection. The Pod does not count toward `concurrency`.
                  Default: 24 hours if the agent started and its result is not stored, otherwise 1 hour.'
              ttlSecondsAfterFinished:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: Delete this resource and its tasks this long after it is Complete. Its stored evidence is not
                  deleted.
              harness:
                default: codex
                description: 'The agent to run: the name of a DRadarHarness in this namespace, or the built-in `codex` or
                  `codex-toolkit`.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              library:
                default: deepswe
                description: The DRadar task library from which tasks are recommended.
                maxLength: 128
                minLength: 1
                type: string
              model:
                maxLength: 128
                minLength: 1
                type: string
                description: The model that the agent uses. If omitted, DRadar chooses one for each task.
              effort:
                maxLength: 128
                minLength: 1
                type: string
                description: The model's reasoning effort. If omitted, DRadar chooses it.
              total:
                description: The maximum number of agents to start. Lowering it cancels surplus tasks whose agent has not
                  started.
                maximum: 10000
                minimum: 1
                type: integer
              scoringSecret:
                description: 'The name of a Secret in this namespace with your DRadar credentials: the keys `github_id` and
                  `scoring_key`.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              modelSecret:
                description: 'The name of a Secret in this namespace with your model credentials: either `auth.json` or `OPENAI_API_KEY`.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              timeLimitSeconds:
                default: 7200
                description: The timeout of each agent. A change applies only to tasks created afterwards.
                maximum: 86400
                minimum: 1
                type: integer
              resumeAfterUsageLimit:
                type: boolean
                description: 'Whether to pause until the model''s usage limit resets and then continue, instead of halting.
                  Default: true.'
              budgets:
                description: Limits on the number and duration of requests to DRadar.
                properties:
                  recommendationRequests:
                    default: 20
                    description: The maximum number of requests to find one task that this run has not executed yet.
                    maximum: 20
                    minimum: 1
                    type: integer
                  uploadAttempts:
                    default: 3
                    description: The maximum number of attempts to upload one result, including the first.
                    maximum: 3
                    minimum: 1
                    type: integer
                  uploadSeconds:
                    default: 600
                    description: The timeout for all upload attempts of one result.
                    maximum: 600
                    minimum: 1
                    type: integer
                  gradeQueries:
                    default: 12
                    description: The maximum number of queries for one grade, including the first.
                    maximum: 12
                    minimum: 1
                    type: integer
                  gradeSeconds:
                    default: 600
                    description: The timeout for all queries for one grade.
                    maximum: 600
                    minimum: 1
                    type: integer
                type: object
                default: {}
              inputs:
                properties:
                  claimName:
                    description: The name of a PersistentVolumeClaim in this namespace. Only the sidecar container mounts
                      it, read-only.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  path:
                    description: The path of the input package, relative to the volume's root.
                    maxLength: 512
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: path must be relative to the volume and must not contain '..'
                      rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                required:
                - claimName
                - path
                type: object
                description: Your authorised input package, for a library whose images do not contain their inputs (Pompeii).
            required:
            - total
            - scoringSecret
            - modelSecret
            type: object
            x-kubernetes-validations:
            - message: 'effort requires model: set model, or remove effort'
              rule: '!has(self.effort) || has(self.model)'
            - message: 'library cannot change: create a new DRadarRun to use another library'
              rule: self.library == oldSelf.library
            - message: 'harness cannot change: create a new DRadarRun to use another harness'
              rule: self.harness == oldSelf.harness
            description: The tasks, agent and credentials of the run.
          status:
            properties:
              conditions:
                description: The Blocked, Halted and Complete conditions.
                items:
                  properties:
                    type:
                      description: Blocked (continues automatically once the cause is fixed), Halted (requires a user action)
                        or Complete.
                      type: string
                    status:
                      description: Whether the condition currently applies.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The machine-readable cause, in CamelCase. The troubleshooting guide lists every reason.
                      type: string
                    message:
                      description: A description of the cause and how to fix it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The `metadata.generation` that the condition is based on.
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                type: string
                description: A summary of the conditions for `kubectl get`, such as `Active` or `Blocked:SecretMissing`.
              handled:
                additionalProperties:
                  type: string
                description: For each action, such as `stop`, the last value of its `dradar.dev/` annotation that the operator
                  processed.
                type: object
              observedGeneration:
                type: integer
                description: The `metadata.generation` that this status is based on.
              created:
                description: The number of tasks created, including withdrawn and deleted tasks.
                type: integer
              waiting:
                description: The number of tasks whose agent has not started.
                type: integer
              running:
                description: The number of running agents.
                type: integer
              finishing:
                description: The number of tasks whose agent has ended, and that are capturing, uploading or waiting for a
                  grade.
                type: integer
              complete:
                description: The number of tasks that finished every stage, regardless of score.
                type: integer
              halted:
                description: The number of tasks that stopped early. Each task's Halted condition gives the reason.
                type: integer
              withdrawn:
                description: The number of tasks cancelled before their agent started. They do not count toward the total.
                type: integer
              unstarted:
                type: integer
                description: The number of a DRadarRun's tasks that halted before their agent started. They do not count toward
                  the total.
              deleted:
                description: The number of deleted tasks. They count toward the total, so they are not replaced.
                type: integer
              scored:
                description: The number of tasks that have a score.
                type: integer
              meanScore:
                type: number
                description: The mean score of the scored tasks. Absent if there are none.
              spentUsd:
                type: number
                description: The known cost in US dollars of the agents that have ended. Absent unless the model gateway meters
                  them.
              holdsTasks:
                description: Whether the Halted condition also prevents existing tasks from starting their agents.
                type: boolean
              haltedGeneration:
                type: integer
                description: If an invalid spec caused the Halted condition, that spec's generation. Editing the spec clears
                  the condition.
              resumedAt:
                format: date-time
                type: string
                description: When the user last resumed the campaign. Earlier failures no longer count toward the circuit
                  breaker, which halts the campaign after repeated failures.
              pausedUntil:
                format: date-time
                type: string
                description: When the model's usage limit resets. No agent starts before this time.
              lastLimitResetAt:
                format: date-time
                type: string
                description: The reset time of the last usage limit that the campaign waited for.
              evidence:
                properties:
                  path:
                    description: The campaign's directory in the evidence store.
                    type: string
                  service:
                    description: The operator's Service, as namespace/name, through which `kubectl dradar` reads the evidence.
                    type: string
                required:
                - path
                - service
                type: object
                description: 'The location of the evidence: the stored logs, outputs and results of the campaign''s tasks.'
              skill:
                properties:
                  sha256:
                    description: The document's SHA-256 digest, which matched DRadar's manifest.
                    type: string
                  sizeBytes:
                    description: The document's size.
                    type: integer
                  sourceCommit:
                    type: string
                    description: The source commit in DRadar's manifest.
                  warning:
                    type: string
                    description: A warning, set if the document differs from the version that this release of the operator
                      implements.
                required:
                - sha256
                - sizeBytes
                type: object
                description: The verified version of the skill document, in which DRadar specifies how to run its benchmark.
              library:
                type: string
                description: The library's availability, as DRadar last reported it.
              availableTasks:
                type: integer
                description: The number of available tasks in the library, as DRadar last reported it.
              recommendation:
                properties:
                  task:
                    description: The sequence number of the task for which a recommendation is needed.
                    type: integer
                  requests:
                    description: The total number of recommendation requests for that task. Each is counted before it is sent.
                    type: integer
                  forgiven:
                    description: The value of `requests` when the current search began. Only later requests count toward the
                      limit.
                    type: integer
                  notBefore:
                    format: date-time
                    type: string
                    description: The earliest time for the next request.
                  lastTaskEndedAt:
                    format: date-time
                    type: string
                    description: The latest end time of any task when this search began. A task that ends later allows a new
                      search.
                  exhaustedGeneration:
                    type: integer
                    description: The `metadata.generation` for which the library has no further task. Editing the spec starts
                      a new search.
                required:
                - task
                type: object
                description: The state of the search for the next task.
            type: object
            description: The observed state of the run. Its DRadarTasks have the details of each task.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 56 characters
          rule: size(self.metadata.name) <= 56
