# Generated from operator/dradar_operator/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dradarevals.dradar.dev
spec:
  group: dradar.dev
  scope: Namespaced
  names:
    kind: DRadarEval
    plural: dradarevals
    singular: dradareval
    shortNames:
    - deval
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
    - name: State
      type: string
      jsonPath: .status.state
    - name: Trials
      type: integer
      jsonPath: .status.trials
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Passed
      type: integer
      jsonPath: .status.passed
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Invalid
      type: integer
      jsonPath: .status.invalid
    - name: Spent
      type: number
      jsonPath: .status.spentUsd
    - name: Concurrency
      type: integer
      jsonPath: .spec.concurrency
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A campaign that runs benchmark tasks with several harnesses and models, and scores the results.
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
                  a slot is free. Default: the value of `concurrency`.'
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
                default: 0
                description: How long to keep the Pod of an invalid attempt (one that ended without a result) for inspection.
                  The Pod does not count toward `concurrency`.
                maximum: 604800
                minimum: 0
                type: integer
              ttlSecondsAfterFinished:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: Delete this resource and its tasks this long after it is Complete. Its stored evidence is not
                  deleted.
              tasks:
                properties:
                  git:
                    properties:
                      url:
                        description: The repository's HTTP or HTTPS URL, without credentials. A Pod in this namespace fetches
                          it, not the operator.
                        maxLength: 1024
                        pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                        type: string
                      commit:
                        description: The full 40-character commit ID. Branches and tags are not accepted, because they can
                          move.
                        maxLength: 40
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      path:
                        maxLength: 512
                        type: string
                        x-kubernetes-validations: &id001
                        - message: the path must be relative and must not contain '..'
                          rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                        description: 'The directory to use, relative to the repository''s root. Default: the whole repository.'
                      secret:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: For a private repository, the name of a Secret with the keys `username` and `password`.
                    required: &id002
                    - url
                    - commit
                    type: object
                    description: A Git repository at a commit. Set either `git` or `upload`.
                  upload:
                    maxLength: 64
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The SHA-256 digest of a local directory that `kubectl dradar` uploads. Set either `git` or
                      `upload`.
                  include:
                    description: 'Glob patterns. Only tasks whose name matches one of them are run. Default: all tasks.'
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  exclude:
                    description: Glob patterns. Tasks whose name matches one of them are not run.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  values:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: Values for the ${VAR} placeholders in the tasks. They are stored in the evidence, so do not
                      use secrets.
                    maxProperties: 64
                    type: object
                  swebenchPro:
                    properties:
                      rows:
                        description: The path of the JSONL, JSON or CSV file of SWE-bench Pro rows in the source. Files of
                          the RHO method, such as selection.json, are read from the same directory.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: the path must be relative and must not contain '..'
                          rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                      scripts:
                        properties:
                          url:
                            description: The repository's HTTP or HTTPS URL, without credentials. A Pod in this namespace
                              fetches it, not the operator.
                            maxLength: 1024
                            pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                            type: string
                          commit:
                            description: The full 40-character commit ID. Branches and tags are not accepted, because they
                              can move.
                            maxLength: 40
                            pattern: ^[0-9a-fA-F]{40}$
                            type: string
                          path:
                            maxLength: 512
                            type: string
                            x-kubernetes-validations: *id001
                            description: 'The directory to use, relative to the repository''s root. Default: the whole repository.'
                          secret:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                            description: For a private repository, the name of a Secret with the keys `username` and `password`.
                        required: *id002
                        type: object
                        description: The Git repository that contains run_scripts/ and dockerfiles/.
                      imageRepository:
                        maxLength: 128
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                        type: string
                        description: An image repository that mirrors the benchmark's images.
                    required:
                    - rows
                    - scripts
                    type: object
                    description: Set this if the source contains SWE-bench Pro rows instead of task directories.
                type: object
                x-kubernetes-validations:
                - message: exactly one of git and upload must be set
                  rule: has(self.git) != has(self.upload)
                description: The source of the benchmark tasks, as Harbor or Pier task directories.
              egress:
                properties:
                  mode:
                    enum: &id003
                    - task
                    - none
                    - allow-list
                    - open
                    - dependencies
                    type: string
                    default: task
                    description: 'The allowed destinations: those in each task.toml (`task`), none (`none`), `allowedHosts`
                      (`allow-list`), the internet (`open`) or `indexes` (`dependencies`). The model is always reachable,
                      through the model gateway.'
                  allowedHosts:
                    description: Host names, wildcards, IP addresses or CIDR ranges. `*.example.com` does not match `example.com`.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 100
                    type: array
                  indexes:
                    description: The package indexes from which dependencies may be downloaded. Every version of the task's
                      own project is blocked.
                    items:
                      properties:
                        url:
                          description: The index's base URL. Only downloads under this URL are allowed.
                          maxLength: 1024
                          pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                          type: string
                        format:
                          description: The index's format, which determines the allowed paths. A package manager is configured
                            to use the first index of its format.
                          enum: &id004
                          - pypi
                          - npm
                          - go
                          - apt
                          - apk
                          - archives
                          - files
                          type: string
                      required: &id005
                      - url
                      - format
                      type: object
                    maxItems: 32
                    type: array
                  setup:
                    properties:
                      mode:
                        enum: *id003
                        type: string
                        default: task
                        description: 'The allowed destinations: those in each task.toml (`task`), none (`none`), `allowedHosts`
                          (`allow-list`), the internet (`open`) or `indexes` (`dependencies`). The model is always reachable,
                          through the model gateway.'
                      allowedHosts:
                        description: Host names, wildcards, IP addresses or CIDR ranges. `*.example.com` does not match `example.com`.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: The package indexes from which dependencies may be downloaded. Every version of the task's
                          own project is blocked.
                        items:
                          properties:
                            url:
                              description: The index's base URL. Only downloads under this URL are allowed.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: The index's format, which determines the allowed paths. A package manager is configured
                                to use the first index of its format.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: &id006
                    - message: 'allowedHosts requires mode: allow-list'
                      rule: '!has(self.allowedHosts) || self.mode == ''allow-list'''
                    - message: 'indexes requires mode: dependencies'
                      rule: '!has(self.indexes) || self.mode == ''dependencies'''
                    description: A rule that overrides this one before the agent starts.
                  agent:
                    properties:
                      mode:
                        enum: *id003
                        type: string
                        default: task
                        description: 'The allowed destinations: those in each task.toml (`task`), none (`none`), `allowedHosts`
                          (`allow-list`), the internet (`open`) or `indexes` (`dependencies`). The model is always reachable,
                          through the model gateway.'
                      allowedHosts:
                        description: Host names, wildcards, IP addresses or CIDR ranges. `*.example.com` does not match `example.com`.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: The package indexes from which dependencies may be downloaded. Every version of the task's
                          own project is blocked.
                        items:
                          properties:
                            url:
                              description: The index's base URL. Only downloads under this URL are allowed.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: The index's format, which determines the allowed paths. A package manager is configured
                                to use the first index of its format.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: *id006
                    description: A rule that overrides this one while the agent runs.
                  verifier:
                    properties:
                      mode:
                        enum: *id003
                        type: string
                        default: task
                        description: 'The allowed destinations: those in each task.toml (`task`), none (`none`), `allowedHosts`
                          (`allow-list`), the internet (`open`) or `indexes` (`dependencies`). The model is always reachable,
                          through the model gateway.'
                      allowedHosts:
                        description: Host names, wildcards, IP addresses or CIDR ranges. `*.example.com` does not match `example.com`.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: The package indexes from which dependencies may be downloaded. Every version of the task's
                          own project is blocked.
                        items:
                          properties:
                            url:
                              description: The index's base URL. Only downloads under this URL are allowed.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: The index's format, which determines the allowed paths. A package manager is configured
                                to use the first index of its format.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: *id006
                    description: A rule that overrides this one while the verifier, which scores the agent's work, runs.
                  audit:
                    default: false
                    description: If true, the egress proxy allows and records all traffic, and the report prints the resulting
                      allow-list.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: 'allowedHosts requires mode: allow-list'
                  rule: '!has(self.allowedHosts) || self.mode == ''allow-list'''
                - message: 'indexes requires mode: dependencies'
                  rule: '!has(self.indexes) || self.mode == ''dependencies'''
                default: {}
                description: The network destinations that the task container may connect to.
              timeLimitSeconds:
                maximum: 86400
                minimum: 1
                type: integer
                description: 'The timeout of each agent. Default: the task''s own timeout, or 7200 if it has none.'
              spendingCapUsd:
                minimum: 0
                type: number
                description: No further agent starts once the agents that have ended have cost this many US dollars. Running
                  agents finish.
              harnesses:
                description: 'The agents to compare: names of DRadarHarnesses in this namespace or of built-in harnesses.
                  `oracle` runs each task''s reference solution, and `nop` runs nothing.'
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              models:
                description: The models to compare. Each harness runs with each model.
                items:
                  properties:
                    name:
                      description: The provider's name for the model. The model gateway rejects requests for any other model.
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                      type: string
                    effort:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                      type: string
                      description: The model's reasoning effort. It applies only to harnesses that support one.
                    baseUrl:
                      description: The base URL of the provider's API, including any /v1.
                      maxLength: 1024
                      pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                      type: string
                    messagesUrl:
                      maxLength: 1024
                      pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                      type: string
                      description: The base URL of the provider's Messages API, if it differs from `baseUrl`.
                    ca:
                      maxLength: 65536
                      type: string
                      description: PEM certificates to trust for the provider, in addition to the system's.
                    secret:
                      description: The name of a Secret in this namespace whose only value is the API key. The agent never
                        receives the key.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    prices:
                      description: The model's prices in US dollars per million tokens. No agent starts without them, unless
                        `unpriced` is true.
                      properties:
                        input:
                          description: The price of input tokens that are neither read from nor written to the prompt cache.
                          maximum: 1000000
                          minimum: 0
                          type: number
                        cacheRead:
                          description: The price of input tokens read from the prompt cache.
                          maximum: 1000000
                          minimum: 0
                          type: number
                        cacheWrite:
                          description: The price of input tokens written to the prompt cache. Equal to `input` if the provider
                            has no surcharge.
                          maximum: 1000000
                          minimum: 0
                          type: number
                        output:
                          description: The price of output tokens, including reasoning tokens.
                          maximum: 1000000
                          minimum: 0
                          type: number
                      required:
                      - input
                      - cacheRead
                      - cacheWrite
                      - output
                      type: object
                    unpriced:
                      default: false
                      description: If true, run without `prices` and report every cost as unknown.
                      type: boolean
                  required:
                  - name
                  - baseUrl
                  - secret
                  type: object
                  x-kubernetes-validations:
                  - message: prices and unpriced are mutually exclusive
                    rule: '!(has(self.prices) && self.unpriced)'
                maxItems: 16
                type: array
              guidance:
                description: Directories of guidance (instructions, skills and tools for the agent) to compare. Each harness
                  and model runs once without guidance, and once with each entry.
                items:
                  properties:
                    git:
                      properties:
                        url:
                          description: The repository's HTTP or HTTPS URL, without credentials. A Pod in this namespace fetches
                            it, not the operator.
                          maxLength: 1024
                          pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                          type: string
                        commit:
                          description: The full 40-character commit ID. Branches and tags are not accepted, because they can
                            move.
                          maxLength: 40
                          pattern: ^[0-9a-fA-F]{40}$
                          type: string
                        path:
                          maxLength: 512
                          type: string
                          x-kubernetes-validations: *id001
                          description: 'The directory to use, relative to the repository''s root. Default: the whole repository.'
                        secret:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                          description: For a private repository, the name of a Secret with the keys `username` and `password`.
                      required: *id002
                      type: object
                      description: A Git repository at a commit. Set either `git` or `upload`.
                    upload:
                      maxLength: 64
                      pattern: ^[0-9a-f]{64}$
                      type: string
                      description: The SHA-256 digest of a local directory that `kubectl dradar` uploads. Set either `git`
                        or `upload`.
                    name:
                      description: The name of this guidance in reports.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of git and upload must be set
                    rule: has(self.git) != has(self.upload)
                maxItems: 16
                type: array
              repeats:
                default: 1
                description: The number of trials for each combination of task, harness, model and guidance.
                maximum: 100
                minimum: 1
                type: integer
              requestBudget:
                maximum: 100000
                minimum: 1
                type: integer
                description: The maximum number of model requests for one trial, including its retries. When the budget is
                  exhausted, the agent's work so far is graded.
            required:
            - tasks
            - harnesses
            type: object
            x-kubernetes-validations:
            - message: models must not be empty unless every harness is oracle or nop
              rule: (has(self.models) && size(self.models) > 0) || self.harnesses.all(name, name in ['oracle', 'nop'])
            description: The tasks to run, and the harnesses, models and guidance to compare.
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
              plan:
                type: string
                description: The path, in the evidence, of the plan that pins the tasks, harnesses, models and egress policy.
                  Once it is set, those spec fields cannot change.
              concluded:
                type: string
                description: 'The completion key: the amount of work that had been requested when the campaign last completed,
                  such as `repeats 1, regrades 0`. The campaign continues if more is requested.'
              trials:
                type: integer
                description: The total number of trials. A trial is one repeat of one task with one harness, model and guidance.
              passed:
                description: The number of trials with a reward of at least 1.
                type: integer
              failed:
                description: The number of trials with a reward below 1.
                type: integer
              invalid:
                description: The number of trials that have no reward because of an infrastructure failure, and will not be
                  retried.
                type: integer
              regradable:
                description: The number of tasks whose verifier runs in a separate container. Only these can be regraded.
                type: integer
              regrades:
                description: The number of times that the user has requested the `regrade` action.
                type: integer
            type: object
            description: The observed state of the evaluation. `kubectl dradar report` shows the results.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 56 characters
          rule: size(self.metadata.name) <= 56
        - message: 'tasks cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.tasks) == has(oldSelf.spec.tasks) &&
            (!has(self.spec.tasks) || self.spec.tasks == oldSelf.spec.tasks))'
        - message: 'harnesses cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.harnesses) == has(oldSelf.spec.harnesses)
            && (!has(self.spec.harnesses) || self.spec.harnesses == oldSelf.spec.harnesses))'
        - message: 'models cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.models) == has(oldSelf.spec.models) &&
            (!has(self.spec.models) || self.spec.models == oldSelf.spec.models))'
        - message: 'guidance cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.guidance) == has(oldSelf.spec.guidance)
            && (!has(self.spec.guidance) || self.spec.guidance == oldSelf.spec.guidance))'
        - message: 'egress cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.egress) == has(oldSelf.spec.egress) &&
            (!has(self.spec.egress) || self.spec.egress == oldSelf.spec.egress))'
        - message: 'timeLimitSeconds cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.timeLimitSeconds) == has(oldSelf.spec.timeLimitSeconds)
            && (!has(self.spec.timeLimitSeconds) || self.spec.timeLimitSeconds == oldSelf.spec.timeLimitSeconds))'
        - message: 'requestBudget cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.requestBudget) == has(oldSelf.spec.requestBudget)
            && (!has(self.spec.requestBudget) || self.spec.requestBudget == oldSelf.spec.requestBudget))'
        - message: repeats cannot decrease once status.plan is set
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || self.spec.repeats >= oldSelf.spec.repeats || oldSelf.status.state
            == ''Halted:TooManyTrials'''
