# Generated from operator/dradar_operator/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dradarevolutions.dradar.dev
spec:
  group: dradar.dev
  scope: Namespaced
  names:
    kind: DRadarEvolution
    plural: dradarevolutions
    singular: dradarevolution
    shortNames:
    - devo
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
    - name: Step
      type: string
      jsonPath: .status.step
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Calls
      type: integer
      jsonPath: .status.calls
    - name: Expected
      type: integer
      jsonPath: .status.expectedCalls
    - name: Guidance
      type: string
      jsonPath: .status.guidance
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
        description: A campaign that improves an agent's guidance from its trajectories, then measures the gain on held-out
          tasks.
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
                    default: dependencies
                    description: The allowed destinations, as in a DRadarEval. The default allows only `indexes`, so that
                      the agent cannot download the solution.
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
                description: The network destinations that an agent may connect to while it solves a task. Agents that only
                  review trajectories have no network access.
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
              harness:
                description: 'The agent that solves tasks, diagnoses rollouts, proposes guidance and judges it: the name of
                  a DRadarHarness in this namespace or of a built-in harness.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              model:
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
                    description: The name of a Secret in this namespace whose only value is the API key. The agent never receives
                      the key.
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
                    required: &id007
                    - input
                    - cacheRead
                    - cacheWrite
                    - output
                    type: object
                  unpriced:
                    default: false
                    description: If true, run without `prices` and report every cost as unknown.
                    type: boolean
                required: &id008
                - name
                - baseUrl
                - secret
                type: object
                x-kubernetes-validations: &id009
                - message: prices and unpriced are mutually exclusive
                  rule: '!(has(self.prices) && self.unpriced)'
                description: The model that the harness uses. It also rates the tasks.
              guidance:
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
                    description: The SHA-256 digest of a local directory that `kubectl dradar` uploads. Set either `git` or
                      `upload`.
                type: object
                x-kubernetes-validations:
                - message: exactly one of git and upload must be set
                  rule: has(self.git) != has(self.upload)
                description: 'The initial guidance: a directory of instructions, skills and tools for the agent. Default:
                  an empty directory.'
              split:
                properties:
                  seed:
                    default: 0
                    description: The seed of the shuffle that splits the tasks, as in the RHO method, and of a random coreset.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  pool:
                    default: 100
                    description: 'The size of the pool: the tasks from which the coreset is selected.'
                    maximum: 1000
                    minimum: 1
                    type: integer
                  heldOut:
                    default: 100
                    description: The number of tasks, outside the pool, on which the improvement is measured. If 0, no task
                      is graded.
                    maximum: 1000
                    minimum: 0
                    type: integer
                type: object
                default: {}
                description: How the tasks are split into a pool for improving the guidance and a held-out set for measuring
                  it.
              coreset:
                properties:
                  size:
                    default: 10
                    description: The number of tasks in the coreset.
                    maximum: 100
                    minimum: 1
                    type: integer
                  method:
                    enum:
                    - dpp
                    - random
                    type: string
                    default: dpp
                    description: '`dpp` solves and rates every task in the pool, then selects difficult and dissimilar tasks
                      with a determinantal point process. `random` selects tasks at random.'
                  theta:
                    default: 0.7
                    description: 'For `dpp`, the weight of difficulty against diversity: 0 is diversity only, and 1 is difficulty
                      only.'
                    maximum: 1
                    minimum: 0
                    type: number
                  embeddings:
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
                        required: *id007
                        type: object
                      unpriced:
                        default: false
                        description: If true, run without `prices` and report every cost as unknown.
                        type: boolean
                    required: *id008
                    type: object
                    x-kubernetes-validations: *id009
                    description: 'An OpenAI-compatible endpoint for the embeddings that `dpp` uses. Default: the model in
                      the `embedder` image, run in a Pod in this namespace.'
                  tasks:
                    description: The names of the coreset's tasks. If set, no selection is made, and these tasks are never
                      held out.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 100
                    type: array
                type: object
                default: {}
                description: 'How to select the coreset: the tasks of the pool that every round uses.'
              rollouts:
                default: 3
                description: The number of rollouts per coreset task. A rollout is one attempt to solve the task with the
                  current guidance, and one diagnosis compares a task's rollouts.
                maximum: 10
                minimum: 1
                type: integer
              candidates:
                default: 3
                description: The number of candidates (proposed versions of the guidance) in each round.
                maximum: 10
                minimum: 1
                type: integer
              rounds:
                default: 1
                description: The number of rounds. Each starts from the last accepted guidance, with new rollouts.
                maximum: 20
                minimum: 1
                type: integer
              judgeOrder:
                enum:
                - both
                - candidate-first
                type: string
                default: both
                description: The order in which the judge sees a candidate's attempt and a rollout. `both` judges each pair
                  in both orders, and `candidate-first` in one, as the RHO method does.
              judgeAgainst:
                default: 1
                description: The number of each task's rollouts that a candidate is compared with.
                maximum: 10
                minimum: 1
                type: integer
              requestBudget:
                default: 170
                description: The maximum number of model requests to solve one task, including retries. When the budget is
                  exhausted, the agent's work so far is used.
                maximum: 100000
                minimum: 1
                type: integer
              reviewSeconds:
                default: 3600
                description: The timeout of one rating, diagnosis, proposal or verdict.
                maximum: 86400
                minimum: 1
                type: integer
            required:
            - tasks
            - harness
            - model
            type: object
            x-kubernetes-validations:
            - message: harness must not be oracle or nop, which call no model
              rule: '!(self.harness in [''oracle'', ''nop''])'
            description: The tasks, the agent and the parameters of the evolution.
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
              step:
                type: string
                description: The current step, such as `Coreset`, `Round 1` or `Held-out`. The baseline's held-out trials
                  run concurrently with the steps.
              calls:
                description: The number of agent calls that have ended. A call is one solve, rating, diagnosis, proposal or
                  verdict, and counts once even if it is retried.
                type: integer
              expectedCalls:
                type: integer
                description: The expected total number of calls. It decreases when a candidate is dropped.
              guidance:
                type: string
                description: The ID of the best guidance so far.
              accepted:
                description: The number of rounds whose winning candidate was accepted.
                type: integer
              judged:
                description: The number of candidates that have a valid verdict on at least one task.
                type: integer
            type: object
            description: The observed state of the evolution. `kubectl dradar report` shows each round and the results.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 56 characters
          rule: size(self.metadata.name) <= 56
        - message: 'tasks cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.tasks) == has(oldSelf.spec.tasks) &&
            (!has(self.spec.tasks) || self.spec.tasks == oldSelf.spec.tasks))'
        - message: 'harness cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.harness) == has(oldSelf.spec.harness)
            && (!has(self.spec.harness) || self.spec.harness == oldSelf.spec.harness))'
        - message: 'model cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.model) == has(oldSelf.spec.model) &&
            (!has(self.spec.model) || self.spec.model == oldSelf.spec.model))'
        - message: 'guidance cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.guidance) == has(oldSelf.spec.guidance)
            && (!has(self.spec.guidance) || self.spec.guidance == oldSelf.spec.guidance))'
        - message: 'egress cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.egress) == has(oldSelf.spec.egress) &&
            (!has(self.spec.egress) || self.spec.egress == oldSelf.spec.egress))'
        - message: 'timeLimitSeconds cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.timeLimitSeconds) == has(oldSelf.spec.timeLimitSeconds)
            && (!has(self.spec.timeLimitSeconds) || self.spec.timeLimitSeconds == oldSelf.spec.timeLimitSeconds))'
        - message: 'split cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.split) == has(oldSelf.spec.split) &&
            (!has(self.spec.split) || self.spec.split == oldSelf.spec.split))'
        - message: 'coreset cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.coreset) == has(oldSelf.spec.coreset)
            && (!has(self.spec.coreset) || self.spec.coreset == oldSelf.spec.coreset))'
        - message: 'rollouts cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.rollouts) == has(oldSelf.spec.rollouts)
            && (!has(self.spec.rollouts) || self.spec.rollouts == oldSelf.spec.rollouts))'
        - message: 'candidates cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.candidates) == has(oldSelf.spec.candidates)
            && (!has(self.spec.candidates) || self.spec.candidates == oldSelf.spec.candidates))'
        - message: 'rounds cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.rounds) == has(oldSelf.spec.rounds) &&
            (!has(self.spec.rounds) || self.spec.rounds == oldSelf.spec.rounds))'
        - message: 'judgeOrder cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.judgeOrder) == has(oldSelf.spec.judgeOrder)
            && (!has(self.spec.judgeOrder) || self.spec.judgeOrder == oldSelf.spec.judgeOrder))'
        - message: 'judgeAgainst cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.judgeAgainst) == has(oldSelf.spec.judgeAgainst)
            && (!has(self.spec.judgeAgainst) || self.spec.judgeAgainst == oldSelf.spec.judgeAgainst))'
        - message: 'requestBudget cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.requestBudget) == has(oldSelf.spec.requestBudget)
            && (!has(self.spec.requestBudget) || self.spec.requestBudget == oldSelf.spec.requestBudget))'
        - message: 'reviewSeconds cannot change once status.plan is set: create a new resource'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.reviewSeconds) == has(oldSelf.spec.reviewSeconds)
            && (!has(self.spec.reviewSeconds) || self.spec.reviewSeconds == oldSelf.spec.reviewSeconds))'
