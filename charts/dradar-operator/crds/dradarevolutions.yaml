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
        description: Improves an agent's guidance from its own trajectories, then measures the gain on held-out tasks.
        properties:
          spec:
            properties:
              concurrency:
                default: 1
                description: How many agents run at once; `kubectl scale` sets it. Lowering it stops no running agent.
                maximum: 1000
                minimum: 0
                type: integer
              prefetch:
                maximum: 1000
                minimum: 0
                type: integer
                description: 'How many more Pods are prepared ahead, to start as an agent exits. Default: as many as concurrency.'
              suspend:
                default: false
                description: Start no more agents and give back the waiting Pods. Running agents finish.
                type: boolean
              pod:
                description: Scheduling and resources of the task Pods. A change reaches every task whose agent has not started.
                properties:
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$
                        description: 'What the task container reserves, such as `cpu: "2"`. Each entry replaces the admin''s
                          default.'
                        type: object
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$
                        description: 'The most that it may use, such as `memory: 8Gi` or `nvidia.com/gpu: 1`.'
                        type: object
                    type: object
                    description: CPU, memory, disk and devices of the task container.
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
                    description: Affinity, as in a Pod's spec.
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: 'The Pod''s PriorityClass. Prefer one that is not preempted: a task never runs twice.'
                    x-kubernetes-validations:
                    - message: the system's priority classes are not for tasks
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
                    description: Names of Secrets for pulling images.
                  queueName:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: A Kueue LocalQueue for the Pods. Choose one that does not preempt. Time in it counts against
                      no limit.
                type: object
              keepFailedPodSeconds:
                default: 0
                description: How long the Pod of an invalid attempt stays for inspection. It takes no agent's slot.
                maximum: 604800
                minimum: 0
                type: integer
              ttlSecondsAfterFinished:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: Delete the campaign and its tasks this long after it is Complete. Its evidence stays in the store.
              tasks:
                properties:
                  git:
                    properties:
                      url:
                        description: The repository's http(s) address. A Pod in this namespace fetches it, never the operator.
                        maxLength: 1024
                        pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                        type: string
                      commit:
                        description: The whole commit ID. A branch or a tag could move.
                        maxLength: 40
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      path:
                        maxLength: 512
                        type: string
                        x-kubernetes-validations: &id001
                        - message: give a relative path, without ..
                          rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                        description: 'The folder to take. Default: the whole repository.'
                      secret:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: For a private repository, a Secret with the keys `username` and `password`.
                    required: &id002
                    - url
                    - commit
                    type: object
                    description: A Git repository at a commit.
                  upload:
                    maxLength: 64
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The digest of a folder that `kubectl dradar` uploads.
                  include:
                    description: 'Only the tasks whose names match one of these patterns. Default: all.'
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  exclude:
                    description: None whose name matches one of these.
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
                    description: The values of the tasks' ${VAR}. They are stored with the evidence.
                    maxProperties: 64
                    type: object
                  swebenchPro:
                    properties:
                      rows:
                        description: The JSONL, JSON or CSV file in the source. RHO's files, such as selection.json, are read
                          from its folder.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: give a relative path, without ..
                          rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                      scripts:
                        properties:
                          url:
                            description: The repository's http(s) address. A Pod in this namespace fetches it, never the operator.
                            maxLength: 1024
                            pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                            type: string
                          commit:
                            description: The whole commit ID. A branch or a tag could move.
                            maxLength: 40
                            pattern: ^[0-9a-fA-F]{40}$
                            type: string
                          path:
                            maxLength: 512
                            type: string
                            x-kubernetes-validations: *id001
                            description: 'The folder to take. Default: the whole repository.'
                          secret:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                            description: For a private repository, a Secret with the keys `username` and `password`.
                        required: *id002
                        type: object
                        description: The repository that has run_scripts/ and dockerfiles/.
                      imageRepository:
                        maxLength: 128
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                        type: string
                        description: A mirror of the benchmark's images.
                    required:
                    - rows
                    - scripts
                    type: object
                    description: The source holds SWE-bench Pro rows, and not task directories.
                type: object
                x-kubernetes-validations:
                - message: set git or upload
                  rule: has(self.git) != has(self.upload)
                description: Harbor or Pier task directories.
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
                    description: By default an agent reaches `indexes` and nothing else, so that it cannot look the answer
                      up.
                  allowedHosts:
                    description: Names, `*.` and a name (which leaves out that name itself), addresses or CIDR ranges.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 100
                    type: array
                  indexes:
                    description: Where dependencies may be downloaded from. The task's own project is refused at every version.
                    items:
                      properties:
                        url:
                          description: Only downloads from below this address are let through.
                          maxLength: 1024
                          pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                          type: string
                        format:
                          description: Which paths it serves. The first index of a format is also what that package manager
                            is pointed at.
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
                        description: '`task` is what each task.toml says. The model is always reached, through the gateway.'
                      allowedHosts:
                        description: Names, `*.` and a name (which leaves out that name itself), addresses or CIDR ranges.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: Where dependencies may be downloaded from. The task's own project is refused at every
                          version.
                        items:
                          properties:
                            url:
                              description: Only downloads from below this address are let through.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: Which paths it serves. The first index of a format is also what that package manager
                                is pointed at.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: &id006
                    - message: 'allowedHosts needs mode: allow-list'
                      rule: '!has(self.allowedHosts) || self.mode == ''allow-list'''
                    - message: 'indexes needs mode: dependencies'
                      rule: '!has(self.indexes) || self.mode == ''dependencies'''
                    description: Another rule for the time before the agent starts.
                  agent:
                    properties:
                      mode:
                        enum: *id003
                        type: string
                        default: task
                        description: '`task` is what each task.toml says. The model is always reached, through the gateway.'
                      allowedHosts:
                        description: Names, `*.` and a name (which leaves out that name itself), addresses or CIDR ranges.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: Where dependencies may be downloaded from. The task's own project is refused at every
                          version.
                        items:
                          properties:
                            url:
                              description: Only downloads from below this address are let through.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: Which paths it serves. The first index of a format is also what that package manager
                                is pointed at.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: *id006
                    description: Another rule for the agent.
                  verifier:
                    properties:
                      mode:
                        enum: *id003
                        type: string
                        default: task
                        description: '`task` is what each task.toml says. The model is always reached, through the gateway.'
                      allowedHosts:
                        description: Names, `*.` and a name (which leaves out that name itself), addresses or CIDR ranges.
                        items:
                          maxLength: 255
                          type: string
                        maxItems: 100
                        type: array
                      indexes:
                        description: Where dependencies may be downloaded from. The task's own project is refused at every
                          version.
                        items:
                          properties:
                            url:
                              description: Only downloads from below this address are let through.
                              maxLength: 1024
                              pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                              type: string
                            format:
                              description: Which paths it serves. The first index of a format is also what that package manager
                                is pointed at.
                              enum: *id004
                              type: string
                          required: *id005
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    x-kubernetes-validations: *id006
                    description: Another rule for the verifier.
                  audit:
                    default: false
                    description: Let everything through the proxy and record it, so that the report can print the allow-list.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: 'allowedHosts needs mode: allow-list'
                  rule: '!has(self.allowedHosts) || self.mode == ''allow-list'''
                - message: 'indexes needs mode: dependencies'
                  rule: '!has(self.indexes) || self.mode == ''dependencies'''
                default: {}
                description: What a solver may reach. Calls that only read trajectories reach nothing.
              timeLimitSeconds:
                maximum: 86400
                minimum: 1
                type: integer
                description: 'How long an agent may run. Default: the task''s own limit, or 7200 if it has none.'
              spendingCapUsd:
                minimum: 0
                type: number
                description: No agent starts once the ended ones have cost this much. Those that are running finish.
              harness:
                description: A DRadarHarness of this namespace, or a built-in one. It solves, diagnoses, proposes and judges.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              model:
                properties:
                  name:
                    description: The provider's name for the model. The gateway refuses requests for any other.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                    type: string
                  effort:
                    maxLength: 128
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                    type: string
                    description: Its reasoning effort, for the harnesses that can pass one on.
                  baseUrl:
                    description: The provider's API, up to and with any /v1.
                    maxLength: 1024
                    pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                    type: string
                  messagesUrl:
                    maxLength: 1024
                    pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                    type: string
                    description: The same for the Messages API, if the provider has that elsewhere.
                  ca:
                    maxLength: 65536
                    type: string
                    description: PEM certificates to trust for the provider, besides the system's.
                  secret:
                    description: A Secret in this namespace whose one value is the API key. Only the sidecar gets it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  prices:
                    description: What it costs. Nothing starts without them, unless `unpriced` is set.
                    properties:
                      input:
                        description: Input that is neither read from the cache nor written to it.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      cacheRead:
                        description: Input that is read from the cache.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      cacheWrite:
                        description: Input that is written to the cache. The same as `input` if the provider adds nothing
                          for it.
                        maximum: 1000000
                        minimum: 0
                        type: number
                      output:
                        description: Output, reasoning included.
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
                    description: Run without prices. Every cost is then unknown.
                    type: boolean
                required: &id008
                - name
                - baseUrl
                - secret
                type: object
                x-kubernetes-validations: &id009
                - message: set prices or unpriced, not both
                  rule: '!(has(self.prices) && self.unpriced)'
                description: The model for all of those, and for rating tasks.
              guidance:
                properties:
                  git:
                    properties:
                      url:
                        description: The repository's http(s) address. A Pod in this namespace fetches it, never the operator.
                        maxLength: 1024
                        pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                        type: string
                      commit:
                        description: The whole commit ID. A branch or a tag could move.
                        maxLength: 40
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      path:
                        maxLength: 512
                        type: string
                        x-kubernetes-validations: *id001
                        description: 'The folder to take. Default: the whole repository.'
                      secret:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: For a private repository, a Secret with the keys `username` and `password`.
                    required: *id002
                    type: object
                    description: A Git repository at a commit.
                  upload:
                    maxLength: 64
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The digest of a folder that `kubectl dradar` uploads.
                type: object
                x-kubernetes-validations:
                - message: set git or upload
                  rule: has(self.git) != has(self.upload)
                description: 'The folder to start from. Default: an empty one.'
              split:
                properties:
                  seed:
                    default: 0
                    description: Of the order in which tasks are dealt out, which is RHO's, and of a random coreset.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  pool:
                    default: 100
                    description: How many tasks the coreset is picked from.
                    maximum: 1000
                    minimum: 1
                    type: integer
                  heldOut:
                    default: 100
                    description: How many others measure the gain. With 0 nothing is ever graded.
                    maximum: 1000
                    minimum: 0
                    type: integer
                type: object
                default: {}
                description: Which tasks are evolved on and which are held out.
              coreset:
                properties:
                  size:
                    default: 10
                    description: How many tasks the guidance is evolved on.
                    maximum: 100
                    minimum: 1
                    type: integer
                  method:
                    enum:
                    - dpp
                    - random
                    type: string
                    default: dpp
                    description: '`dpp` solves and rates the whole pool, and picks tasks that are hard and unlike each other.'
                  theta:
                    default: 0.7
                    description: From 0, for diversity alone, to 1, for difficulty alone.
                    maximum: 1
                    minimum: 0
                    type: number
                  embeddings:
                    properties:
                      name:
                        description: The provider's name for the model. The gateway refuses requests for any other.
                        maxLength: 128
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                        type: string
                      effort:
                        maxLength: 128
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$
                        type: string
                        description: Its reasoning effort, for the harnesses that can pass one on.
                      baseUrl:
                        description: The provider's API, up to and with any /v1.
                        maxLength: 1024
                        pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                        type: string
                      messagesUrl:
                        maxLength: 1024
                        pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                        type: string
                        description: The same for the Messages API, if the provider has that elsewhere.
                      ca:
                        maxLength: 65536
                        type: string
                        description: PEM certificates to trust for the provider, besides the system's.
                      secret:
                        description: A Secret in this namespace whose one value is the API key. Only the sidecar gets it.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      prices:
                        description: What it costs. Nothing starts without them, unless `unpriced` is set.
                        properties:
                          input:
                            description: Input that is neither read from the cache nor written to it.
                            maximum: 1000000
                            minimum: 0
                            type: number
                          cacheRead:
                            description: Input that is read from the cache.
                            maximum: 1000000
                            minimum: 0
                            type: number
                          cacheWrite:
                            description: Input that is written to the cache. The same as `input` if the provider adds nothing
                              for it.
                            maximum: 1000000
                            minimum: 0
                            type: number
                          output:
                            description: Output, reasoning included.
                            maximum: 1000000
                            minimum: 0
                            type: number
                        required: *id007
                        type: object
                      unpriced:
                        default: false
                        description: Run without prices. Every cost is then unknown.
                        type: boolean
                    required: *id008
                    type: object
                    x-kubernetes-validations: *id009
                    description: 'An OpenAI-compatible endpoint. Default: the small model in the image `embedder`, in a Pod
                      of this namespace.'
                  tasks:
                    description: Exactly these tasks, in place of a choice. They are never held out.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 100
                    type: array
                type: object
                default: {}
                description: The tasks of the pool that every round uses.
              rollouts:
                default: 3
                description: Solves of each of those with the current guidance, which one diagnosis compares.
                maximum: 10
                minimum: 1
                type: integer
              candidates:
                default: 3
                description: Proposals for new guidance in each round.
                maximum: 10
                minimum: 1
                type: integer
              rounds:
                default: 1
                description: Each starts from the last accepted guidance, with new rollouts.
                maximum: 20
                minimum: 1
                type: integer
              judgeOrder:
                enum:
                - both
                - candidate-first
                type: string
                default: both
                description: '`candidate-first` is RHO''s single order.'
              judgeAgainst:
                default: 1
                description: How many of a task's rollouts each candidate is compared with.
                maximum: 10
                minimum: 1
                type: integer
              requestBudget:
                default: 170
                description: Model requests for one solve, its retries included. What the agent has done by then is kept.
                maximum: 100000
                minimum: 1
                type: integer
              reviewSeconds:
                default: 3600
                description: How long a rating, a diagnosis, a proposal or a verdict may take.
                maximum: 86400
                minimum: 1
                type: integer
            required:
            - tasks
            - harness
            - model
            type: object
            x-kubernetes-validations:
            - message: the harness must be one that calls a model
              rule: '!(self.harness in [''oracle'', ''nop''])'
            description: What to evolve, and how.
          status:
            properties:
              conditions:
                description: Whether the work is blocked, halted or complete, and why.
                items:
                  properties:
                    type:
                      description: Blocked (goes on once the cause is fixed), Halted (waits for the user) or Complete.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    message:
                      description: The cause and its remedy.
                      type: string
                    lastTransitionTime:
                      description: When the condition last came to hold or ceased to.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that the condition speaks of.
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
                description: The conditions in one word, for `kubectl get`.
              handled:
                additionalProperties:
                  type: string
                description: For each action annotation, the last value that was acted on.
                type: object
              observedGeneration:
                type: integer
                description: The generation of the spec that this status speaks of.
              created:
                description: Tasks made so far, withdrawn and deleted ones included.
                type: integer
              waiting:
                description: Tasks whose agent has not started.
                type: integer
              running:
                description: Agents running now.
                type: integer
              finishing:
                description: 'Tasks past their agent: capturing, uploading or waiting for a grade.'
                type: integer
              complete:
                description: Tasks that went through every stage, whatever their score.
                type: integer
              halted:
                description: Tasks that stopped early. Each says why in its Halted condition.
                type: integer
              withdrawn:
                description: Tasks that were called off before their agent started. They do not count toward the total.
                type: integer
              unstarted:
                type: integer
                description: A run's tasks that halted before their agent started. They do not count toward the total.
              deleted:
                description: Tasks that someone deleted. They count toward the total, so nothing is run in their place.
                type: integer
              scored:
                description: Tasks that have a score.
                type: integer
              meanScore:
                type: number
                description: The mean of those scores. Absent while there are none.
              spentUsd:
                type: number
                description: The known cost of the agents that have ended, where the gateway meters them.
              holdsTasks:
                description: Whether the halt also keeps tasks that exist already from starting their agents.
                type: boolean
              haltedGeneration:
                type: integer
                description: For a halt that editing the spec lifts, the generation that caused it.
              resumedAt:
                format: date-time
                type: string
                description: When the user last resumed. Earlier failures no longer count toward the breaker.
              pausedUntil:
                format: date-time
                type: string
                description: The reset time of the model's usage limit. No agent starts before it.
              lastLimitResetAt:
                format: date-time
                type: string
                description: The reset time of the last usage limit that the campaign waited for.
              evidence:
                properties:
                  path:
                    description: The campaign's folder in the evidence store.
                    type: string
                  service:
                    description: The operator's Service, as namespace/name, through which `kubectl dradar` reads it.
                    type: string
                required:
                - path
                - service
                type: object
                description: Where the evidence is.
              plan:
                type: string
                description: The file of the evidence in which tasks, harnesses, models and the egress policy are pinned.
              concluded:
                type: string
                description: What had been asked for when all of it was done.
              step:
                type: string
                description: Where the loop is. Held-out solves of the baseline run beside it.
              calls:
                description: Agent calls that have ended. One that was retried counts once.
                type: integer
              expectedCalls:
                type: integer
                description: How many there are to be. It falls when a candidate is dropped.
              guidance:
                type: string
                description: The ID of the best guidance so far.
              accepted:
                description: Rounds whose winner was accepted.
                type: integer
              judged:
                description: Candidates that have a valid verdict on some task.
                type: integer
            type: object
            description: How far it is. `kubectl dradar report` has the lineage and the results.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have 56 characters at most
          rule: size(self.metadata.name) <= 56
        - message: 'tasks cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.tasks) == has(oldSelf.spec.tasks) &&
            (!has(self.spec.tasks) || self.spec.tasks == oldSelf.spec.tasks))'
        - message: 'harness cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.harness) == has(oldSelf.spec.harness)
            && (!has(self.spec.harness) || self.spec.harness == oldSelf.spec.harness))'
        - message: 'model cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.model) == has(oldSelf.spec.model) &&
            (!has(self.spec.model) || self.spec.model == oldSelf.spec.model))'
        - message: 'guidance cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.guidance) == has(oldSelf.spec.guidance)
            && (!has(self.spec.guidance) || self.spec.guidance == oldSelf.spec.guidance))'
        - message: 'egress cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.egress) == has(oldSelf.spec.egress) &&
            (!has(self.spec.egress) || self.spec.egress == oldSelf.spec.egress))'
        - message: 'timeLimitSeconds cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.timeLimitSeconds) == has(oldSelf.spec.timeLimitSeconds)
            && (!has(self.spec.timeLimitSeconds) || self.spec.timeLimitSeconds == oldSelf.spec.timeLimitSeconds))'
        - message: 'split cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.split) == has(oldSelf.spec.split) &&
            (!has(self.spec.split) || self.spec.split == oldSelf.spec.split))'
        - message: 'coreset cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.coreset) == has(oldSelf.spec.coreset)
            && (!has(self.spec.coreset) || self.spec.coreset == oldSelf.spec.coreset))'
        - message: 'rollouts cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.rollouts) == has(oldSelf.spec.rollouts)
            && (!has(self.spec.rollouts) || self.spec.rollouts == oldSelf.spec.rollouts))'
        - message: 'candidates cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.candidates) == has(oldSelf.spec.candidates)
            && (!has(self.spec.candidates) || self.spec.candidates == oldSelf.spec.candidates))'
        - message: 'rounds cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.rounds) == has(oldSelf.spec.rounds) &&
            (!has(self.spec.rounds) || self.spec.rounds == oldSelf.spec.rounds))'
        - message: 'judgeOrder cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.judgeOrder) == has(oldSelf.spec.judgeOrder)
            && (!has(self.spec.judgeOrder) || self.spec.judgeOrder == oldSelf.spec.judgeOrder))'
        - message: 'judgeAgainst cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.judgeAgainst) == has(oldSelf.spec.judgeAgainst)
            && (!has(self.spec.judgeAgainst) || self.spec.judgeAgainst == oldSelf.spec.judgeAgainst))'
        - message: 'requestBudget cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.requestBudget) == has(oldSelf.spec.requestBudget)
            && (!has(self.spec.requestBudget) || self.spec.requestBudget == oldSelf.spec.requestBudget))'
        - message: 'reviewSeconds cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.reviewSeconds) == has(oldSelf.spec.reviewSeconds)
            && (!has(self.spec.reviewSeconds) || self.spec.reviewSeconds == oldSelf.spec.reviewSeconds))'
