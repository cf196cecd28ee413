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
        description: Runs tasks through harnesses and models, and scores them.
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
                description: What the task container may reach.
              timeLimitSeconds:
                maximum: 86400
                minimum: 1
                type: integer
                description: 'How long an agent may run. Default: the task''s own limit, or 7200 if it has none.'
              spendingCapUsd:
                minimum: 0
                type: number
                description: No agent starts once the ended ones have cost this much. Those that are running finish.
              harnesses:
                description: DRadarHarnesses of this namespace or built-in ones; `oracle` runs the solution, and `nop` nothing.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              models:
                description: Each harness is run with each of these.
                items:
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
                      required:
                      - input
                      - cacheRead
                      - cacheWrite
                      - output
                      type: object
                    unpriced:
                      default: false
                      description: Run without prices. Every cost is then unknown.
                      type: boolean
                  required:
                  - name
                  - baseUrl
                  - secret
                  type: object
                  x-kubernetes-validations:
                  - message: set prices or unpriced, not both
                    rule: '!(has(self.prices) && self.unpriced)'
                maxItems: 16
                type: array
              guidance:
                description: Folders of guidance. Each harness and model is run without any, and with each of these.
                items:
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
                    name:
                      description: What the report calls it.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set git or upload
                    rule: has(self.git) != has(self.upload)
                maxItems: 16
                type: array
              repeats:
                default: 1
                description: How often each task is run with each harness and model.
                maximum: 100
                minimum: 1
                type: integer
              requestBudget:
                maximum: 100000
                minimum: 1
                type: integer
                description: Model requests for one trial, its retries included. What the agent has done by then is graded.
            required:
            - tasks
            - harnesses
            type: object
            x-kubernetes-validations:
            - message: 'name a model: only the harnesses oracle and nop need none'
              rule: (has(self.models) && size(self.models) > 0) || self.harnesses.all(name, name in ['oracle', 'nop'])
            description: What to compare.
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
              trials:
                type: integer
                description: How many trials there are to be.
              passed:
                description: Trials with a reward of 1 or more.
                type: integer
              failed:
                description: Trials with a lower reward.
                type: integer
              invalid:
                description: Trials that the infrastructure kept from having a reward, and that are not tried again.
                type: integer
              regradable:
                description: Tasks with a separate verifier.
                type: integer
              regrades:
                description: How often the user has asked to grade them again.
                type: integer
            type: object
            description: How far it is. `kubectl dradar report` has the results.
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have 56 characters at most
          rule: size(self.metadata.name) <= 56
        - message: 'tasks cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.tasks) == has(oldSelf.spec.tasks) &&
            (!has(self.spec.tasks) || self.spec.tasks == oldSelf.spec.tasks))'
        - message: 'harnesses cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.harnesses) == has(oldSelf.spec.harnesses)
            && (!has(self.spec.harnesses) || self.spec.harnesses == oldSelf.spec.harnesses))'
        - message: 'models cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.models) == has(oldSelf.spec.models) &&
            (!has(self.spec.models) || self.spec.models == oldSelf.spec.models))'
        - message: 'guidance cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.guidance) == has(oldSelf.spec.guidance)
            && (!has(self.spec.guidance) || self.spec.guidance == oldSelf.spec.guidance))'
        - message: 'egress cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.egress) == has(oldSelf.spec.egress) &&
            (!has(self.spec.egress) || self.spec.egress == oldSelf.spec.egress))'
        - message: 'timeLimitSeconds cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.timeLimitSeconds) == has(oldSelf.spec.timeLimitSeconds)
            && (!has(self.spec.timeLimitSeconds) || self.spec.timeLimitSeconds == oldSelf.spec.timeLimitSeconds))'
        - message: 'requestBudget cannot change once the tasks are pinned: apply a new one'
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || (has(self.spec.requestBudget) == has(oldSelf.spec.requestBudget)
            && (!has(self.spec.requestBudget) || self.spec.requestBudget == oldSelf.spec.requestBudget))'
        - message: repeats can only be raised
          rule: '!has(oldSelf.status) || !has(oldSelf.status.plan) || self.spec.repeats >= oldSelf.spec.repeats || oldSelf.status.state
            == ''Halted:TooManyTrials'''
