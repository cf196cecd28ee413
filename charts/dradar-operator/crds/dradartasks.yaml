# Generated from operator/dradar_operator/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dradartasks.dradar.dev
spec:
  group: dradar.dev
  scope: Namespaced
  names:
    kind: DRadarTask
    plural: dradartasks
    singular: dradartask
    shortNames:
    - dtask
    categories:
    - dradar
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Task
      type: string
      jsonPath: .spec.title
    - name: Stage
      type: string
      jsonPath: .status.stage
    - name: State
      type: string
      jsonPath: .status.state
    - name: Agent
      type: string
      jsonPath: .status.agent.outcome
    - name: Score
      type: number
      jsonPath: .status.score
    - name: Model
      type: string
      jsonPath: .spec.model
      priority: 1
    - name: Effort
      type: string
      jsonPath: .spec.effort
      priority: 1
    - name: Execution
      type: string
      jsonPath: .spec.executionId
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: One execution of one task, in one Pod. The operator makes these for a campaign.
        properties:
          spec:
            properties:
              campaign:
                properties:
                  kind:
                    description: Its kind.
                    maxLength: 63
                    pattern: ^[A-Za-z]+$
                    type: string
                  name:
                    description: Its name, in the task's namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  uid:
                    description: Its UID.
                    maxLength: 36
                    pattern: ^[0-9a-f-]{36}$
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
                description: The campaign that made the task.
              number:
                description: Its place in that campaign.
                minimum: 1
                type: integer
              executionId:
                description: Names this one execution, here and at DRadar.
                maxLength: 32
                pattern: ^[0-9a-f]{32}$
                type: string
              title:
                description: The benchmark's own name for the task.
                maxLength: 1024
                minLength: 1
                type: string
              model:
                maxLength: 1024
                minLength: 1
                type: string
                description: The model.
              effort:
                maxLength: 1024
                minLength: 1
                type: string
                description: The model's reasoning effort.
              timeLimitSeconds:
                description: How long the agent may run.
                minimum: 1
                type: integer
              environment:
                properties:
                  image:
                    description: 'The task''s image: by digest, unless this Pod is to find that out.'
                    maxLength: 1024
                    minLength: 1
                    type: string
                  uid:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: 'The user that the task container runs as. Default: the image''s.'
                  gid:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: That user's group.
                  home:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: 'The value of HOME. Default: the image''s.'
                  workdir:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: 'The project directory, where the agent starts. Default: the image''s.'
                  architecture:
                    default: amd64
                    description: The CPU architecture that the image is built for.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  toolkitImage:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: The image that brings the agent's CLI, if the harness has one.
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
                    description: What the task asks for. It beats the admin's defaults, and yields to the campaign's.
                  gpuTypes:
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    type: array
                    description: Any one of these GPUs will do.
                  confined:
                    type: boolean
                    description: Whether the only way out of the Pod is the egress proxy.
                  pullPatienceSeconds:
                    type: integer
                    description: 'How long pulls of the image may fail before the task is given up. Default: for ever.'
                required:
                - image
                type: object
                description: The task container.
              radar:
                properties:
                  fingerprint:
                    description: A digest of task version, harness, model and effort. A run has each only once.
                    maxLength: 32
                    pattern: ^[0-9a-f]{32}$
                    type: string
                  requestId:
                    description: The ID of the upload.
                    maxLength: 32
                    pattern: ^[0-9a-f]{32}$
                    type: string
                required:
                - fingerprint
                - requestId
                type: object
                description: What only a DRadarRun's tasks have.
              call:
                properties:
                  key:
                    description: What the task is for, such as `solve/regex-log/codex/1`. All attempts at it have the same
                      key.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  attempt:
                    description: Which attempt this is.
                    minimum: 1
                    type: integer
                  follows:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The task whose invalid attempt this one follows.
                  agentless:
                    default: false
                    description: It only fetches, checks or grades. So it takes no agent's slot, and a lost Pod is replaced
                      at any time.
                    type: boolean
                required:
                - key
                - attempt
                type: object
                description: What the other kinds' tasks have.
            required:
            - campaign
            - number
            - executionId
            - title
            - timeLimitSeconds
            - environment
            type: object
            x-kubernetes-validations:
            - message: a task's spec cannot change
              rule: self == oldSelf
            description: What is run. It never changes.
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
              stage:
                enum:
                - Pending
                - Preparing
                - Ready
                - Running
                - Capturing
                - Verifying
                - Stored
                - Uploading
                - Submitted
                - Graded
                type: string
                description: The last stage that the task really reached.
              lostPods:
                description: Pods that the cluster took away before the agent started, and that were replaced.
                type: integer
              cliVersion:
                type: string
                description: The version of the agent's CLI, as it reported in the task container.
              gate:
                properties:
                  podUid:
                    description: The only Pod in which the agent may ever start.
                    type: string
                  container:
                    description: The identity of the task container in that Pod. A restarted container has another.
                    type: string
                  passedAt:
                    description: When the task got its slot.
                    format: date-time
                    type: string
                required:
                - podUid
                - container
                - passedAt
                type: object
                description: The start gate. Once it is set, the task never gets another Pod.
              agent:
                properties:
                  outcome:
                    enum:
                    - Completed
                    - Failed
                    - TimedOut
                    - Stopped
                    - Evicted
                    - OutputLimit
                    - Unconfirmed
                    type: string
                    description: How the agent ended. Unconfirmed means that its exit was not seen; nothing is uploaded then.
                  startedAt:
                    format: date-time
                    type: string
                    description: When it started, if that is known.
                  endedAt:
                    format: date-time
                    type: string
                    description: When it exited, if that is known.
                  exitCode:
                    type: integer
                    description: Its exit code, if that is known.
                required:
                - outcome
                type: object
                description: How the agent ended.
              fault:
                properties:
                  reason:
                    description: The failure, as one CamelCase word.
                    type: string
                  signature:
                    description: Equal for identical failures.
                    type: string
                  subject:
                    type: string
                    description: The benchmark's task. Its own failures count once, however often it is tried.
                  fatal:
                    description: Whether every further task would fail too, so that one is enough to halt the campaign.
                    type: boolean
                  at:
                    description: When it happened.
                    format: date-time
                    type: string
                  resetsAt:
                    format: date-time
                    type: string
                    description: The reset time of a usage limit. If set, the campaign pauses until then instead of halting.
                required:
                - reason
                - signature
                - at
                type: object
                description: A failure without progress, which counts toward the campaign's breaker.
              unstarted:
                type: boolean
                description: True if a run's task halted before its agent started, and so does not count toward the run's
                  total.
              score:
                type: number
                description: 'The official score. Absent until there is one: unknown is not 0.'
              podKeptUntil:
                format: date-time
                type: string
                description: When the Pod of a halted task will be deleted.
              refusal:
                type: string
                description: Why the last action that the user asked for was not carried out.
              radar:
                properties:
                  progress:
                    type: string
                    description: Whether live progress is reported to DRadar.
                  progressPodUid:
                    type: string
                    description: The Pod whose clock the progress reports follow.
                  captures:
                    description: The number of the current capture. Only `recapture` raises it.
                    type: integer
                  bundle:
                    type: string
                    description: The bundle's path in the task's evidence.
                  bundleSha256:
                    type: string
                    description: The bundle's digest.
                  contentType:
                    type: string
                    description: The bundle's media type, as the helper gave it.
                  requestId:
                    type: string
                    description: The ID of the upload, once a retry after adapter_unavailable has replaced the one in the
                      spec.
                  upload:
                    properties:
                      openedAt:
                        description: When the time window opened.
                        format: date-time
                        type: string
                      used:
                        description: Requests made in all, each counted before it is sent.
                        type: integer
                      forgiven:
                        description: How many of those came before the user's last retry, and no longer count.
                        type: integer
                      notBefore:
                        format: date-time
                        type: string
                        description: The earliest time for the next request.
                    required: &id001
                    - openedAt
                    type: object
                    description: The upload's budget.
                  uploadStatus:
                    type: string
                    description: The status in DRadar's receipt.
                  submissionId:
                    type: string
                    description: DRadar's name for the accepted upload.
                  grading:
                    properties:
                      openedAt:
                        description: When the time window opened.
                        format: date-time
                        type: string
                      used:
                        description: Requests made in all, each counted before it is sent.
                        type: integer
                      forgiven:
                        description: How many of those came before the user's last retry, and no longer count.
                        type: integer
                      notBefore:
                        format: date-time
                        type: string
                        description: The earliest time for the next request.
                    required: *id001
                    type: object
                    description: The budget of queries for the grade.
                  gradingState:
                    type: string
                    description: The last grading state that DRadar confirmed.
                type: object
                description: What only a DRadarRun's tasks have.
              trial:
                properties:
                  image:
                    type: string
                    description: The image that ran, by digest.
                  resources:
                    type: string
                    description: The requests and limits of the task container.
                  usage:
                    description: The gateway's count. Absent if there was no model, or the Pod was lost with it.
                    properties:
                      requests:
                        description: Requests that were forwarded to the provider, each counted before it was sent.
                        type: integer
                      answered:
                        description: Those that it answered with success.
                        type: integer
                      unmetered:
                        description: Those that may have been billed, but whose tokens were never reported. They are in no
                          count below.
                        type: integer
                      overBudget:
                        description: Requests that were refused because the budget was used up.
                        type: integer
                      throttled:
                        description: Requests that the provider refused as too many.
                        type: integer
                      inputTokens:
                        type: integer
                        description: All input, cache reads and writes included.
                      cacheReadTokens:
                        type: integer
                        description: Input that was read from the provider's cache.
                      cacheWriteTokens:
                        type: integer
                        description: Input that was written to it.
                      outputTokens:
                        type: integer
                        description: All output, reasoning included.
                      firstCacheReadTokens:
                        type: integer
                        description: The cache reads of the first metered request, which an earlier trial must have warmed.
                    type: object
                  costUsd:
                    type: number
                    description: The cost of the metered requests. Absent if it is unknown.
                  rewards:
                    additionalProperties:
                      type: number
                    type: object
                    description: What the verifier wrote.
                  traffic:
                    additionalProperties:
                      properties:
                        refused:
                          description: The first hosts that the proxy refused or could not reach. The evidence has them all.
                          items:
                            type: string
                          type: array
                        reached:
                          description: In an audit, the hosts that were reached.
                          items:
                            type: string
                          type: array
                        proxyWasAway:
                          type: boolean
                          description: Whether a request that may have been allowed found no proxy.
                      type: object
                    description: By phase, what went through the egress proxy.
                    type: object
                  setupSeconds:
                    type: number
                    description: The time of the jobs before the agent. Waits for a node, an image or a slot are not in it.
                  collectSeconds:
                    type: number
                    description: The time of the jobs between the agent and the verifier.
                  verifierStartedAt:
                    format: date-time
                    type: string
                    description: When the verifier started.
                  verifierSeconds:
                    type: number
                    description: How long it ran.
                type: object
                description: What was measured of the other kinds' tasks.
            type: object
            x-kubernetes-validations:
            - message: a task that has passed the start gate never gets another Pod
              rule: '!has(oldSelf.gate) || (has(self.gate) && self.gate.podUid == oldSelf.gate.podUid && self.gate.container
                == oldSelf.gate.container)'
            description: What has really happened.
        required:
        - spec
        type: object
