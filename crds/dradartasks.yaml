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
        description: One execution of one benchmark task, in one Pod. The operator creates DRadarTasks for a campaign.
        properties:
          spec:
            properties:
              campaign:
                properties:
                  kind:
                    description: 'The campaign''s kind: DRadarRun, DRadarEval or DRadarEvolution.'
                    maxLength: 63
                    pattern: ^[A-Za-z]+$
                    type: string
                  name:
                    description: The campaign's name. The campaign is in the task's namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  uid:
                    description: The campaign's UID.
                    maxLength: 36
                    pattern: ^[0-9a-f-]{36}$
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
                description: The campaign (a DRadarRun, DRadarEval or DRadarEvolution) that created the task.
              number:
                description: The task's sequence number in its campaign, starting at 1.
                minimum: 1
                type: integer
              executionId:
                description: The unique ID of this execution, in the cluster and at DRadar.
                maxLength: 32
                pattern: ^[0-9a-f]{32}$
                type: string
              title:
                description: The task's name in its benchmark.
                maxLength: 1024
                minLength: 1
                type: string
              model:
                maxLength: 1024
                minLength: 1
                type: string
                description: The model that the agent uses.
              effort:
                maxLength: 1024
                minLength: 1
                type: string
                description: The model's reasoning effort.
              timeLimitSeconds:
                description: The agent's timeout.
                minimum: 1
                type: integer
              environment:
                properties:
                  image:
                    description: The task container's image. It is a reference by digest, unless this Pod resolves the digest.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  uid:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: 'The user ID that the task container runs as. Default: the image''s user.'
                  gid:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: The group ID that the task container runs as.
                  home:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: 'The value of HOME. Default: the image''s value.'
                  workdir:
                    maxLength: 1024
                    minLength: 1
                    type: string
                    description: 'The project directory, in which the agent starts. Default: the image''s working directory.'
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
                    description: The image that contains the agent's CLI, if the harness has one.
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
                    description: The resources that the benchmark task requests. They override the Helm defaults, and the
                      campaign's `spec.pod.resources` overrides them.
                  gpuTypes:
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    type: array
                    description: The acceptable GPU types. The Pod needs any one of them.
                  confined:
                    type: boolean
                    description: Whether all of the task's outbound traffic must go through the egress proxy.
                  pullPatienceSeconds:
                    type: integer
                    description: 'The image pull timeout: how long pulls may keep failing before the task halts. Default:
                      no timeout.'
                required:
                - image
                type: object
                description: The task container, in which the agent runs.
              radar:
                properties:
                  fingerprint:
                    description: A digest of the task version, harness, model and effort. A run executes each fingerprint
                      at most once.
                    maxLength: 32
                    pattern: ^[0-9a-f]{32}$
                    type: string
                  requestId:
                    description: The request ID of the result's upload to DRadar.
                    maxLength: 32
                    pattern: ^[0-9a-f]{32}$
                    type: string
                required:
                - fingerprint
                - requestId
                type: object
                description: The identifiers of a DRadar task. Set only for a task of a DRadarRun.
              call:
                properties:
                  key:
                    description: The identifier of the call, such as `solve/regex-log/codex/1`. All attempts of a call have
                      the same key.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  attempt:
                    description: The attempt number, starting at 1.
                    minimum: 1
                    type: integer
                  follows:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The name of the DRadarTask whose invalid attempt this task retries.
                  agentless:
                    default: false
                    description: Whether the task runs no agent, and only fetches, checks or grades. Such a task does not
                      count toward `concurrency`, and its Pod is replaced if it is lost at any stage.
                    type: boolean
                required:
                - key
                - attempt
                type: object
                description: The call that this task is an attempt of. A call is one unit of work, such as solving or grading
                  one benchmark task. Set only for a task of a DRadarEval or a DRadarEvolution.
            required:
            - campaign
            - number
            - executionId
            - title
            - timeLimitSeconds
            - environment
            type: object
            x-kubernetes-validations:
            - message: spec cannot change after creation
              rule: self == oldSelf
            description: The task to execute. It is immutable.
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
              stage:
                description: The last stage that the task reached.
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
              lostPods:
                description: The number of Pods that were lost before the agent started, and were replaced.
                type: integer
              cliVersion:
                type: string
                description: The version that the agent's CLI reported in the task container.
              gate:
                properties:
                  podUid:
                    description: The UID of the only Pod in which the agent may start.
                    type: string
                  container:
                    description: The identity of the task container in that Pod. A container restart changes it.
                    type: string
                  passedAt:
                    description: When the task was granted a concurrency slot.
                    format: date-time
                    type: string
                required:
                - podUid
                - container
                - passedAt
                type: object
                description: 'The start gate: the record, written before the agent starts, that binds the task to one Pod.
                  Once it is set the Pod is never replaced, so the agent cannot run twice.'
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
                    description: How the agent ended. Unconfirmed means that no exit was observed, in which case nothing is
                      uploaded.
                  startedAt:
                    format: date-time
                    type: string
                    description: When the agent started. Absent if unknown.
                  endedAt:
                    format: date-time
                    type: string
                    description: When the agent exited. Absent if unknown.
                  exitCode:
                    type: integer
                    description: The agent's exit code. Absent if unknown.
                required:
                - outcome
                type: object
                description: The agent's outcome. Absent until the agent has ended.
              fault:
                properties:
                  reason:
                    description: The machine-readable cause, in CamelCase.
                    type: string
                  signature:
                    description: A value that is equal for identical failures.
                    type: string
                  subject:
                    type: string
                    description: The name of the benchmark task. Failures with the same subject count once, however often
                      it is retried.
                  fatal:
                    description: Whether every later task would also fail, in which case this one failure halts the campaign.
                    type: boolean
                  at:
                    description: When the failure occurred.
                    format: date-time
                    type: string
                  resetsAt:
                    format: date-time
                    type: string
                    description: When the model's usage limit resets. If set, the campaign pauses until then instead of halting.
                required:
                - reason
                - signature
                - at
                type: object
                description: A failure in which the agent made no progress. It counts toward the campaign's circuit breaker,
                  which halts the campaign after repeated failures.
              unstarted:
                type: boolean
                description: True if a DRadarRun's task halted before its agent started. Such a task does not count toward
                  `spec.total`.
              score:
                type: number
                description: The task's score. Absent, not 0, while it is unknown.
              podKeptUntil:
                format: date-time
                type: string
                description: When the Pod of a halted task will be deleted.
              refusal:
                type: string
                description: The error message of the user's last action, such as `retry-upload`, if the operator rejected
                  it.
              radar:
                properties:
                  progress:
                    type: string
                    description: '`Reporting` if live progress is sent to DRadar, otherwise the cause for not sending it.'
                  progressPodUid:
                    type: string
                    description: The UID of the Pod whose clock the progress reports use.
                  captures:
                    description: The number of the current capture of the agent's work. Only the `recapture` action increments
                      it.
                    type: integer
                  bundle:
                    type: string
                    description: 'The path, in the task''s evidence, of the bundle: the archive that is uploaded to DRadar.'
                  bundleSha256:
                    type: string
                    description: The bundle's SHA-256 digest.
                  contentType:
                    type: string
                    description: The bundle's media type, as reported by DRadar's helper program.
                  requestId:
                    type: string
                    description: The request ID that replaces `spec.radar.requestId` when the upload is retried after adapter_unavailable.
                  upload:
                    properties:
                      openedAt:
                        description: The start of the time window in which requests are allowed.
                        format: date-time
                        type: string
                      used:
                        description: The total number of requests. Each is counted before it is sent.
                        type: integer
                      forgiven:
                        description: The value of `used` when the user last retried. Only later requests count toward the
                          limit.
                        type: integer
                      notBefore:
                        format: date-time
                        type: string
                        description: The earliest time for the next request.
                    required: &id001
                    - openedAt
                    type: object
                    description: The upload attempts made, counted against the run's `spec.budgets`.
                  uploadStatus:
                    type: string
                    description: The status in DRadar's receipt for the upload.
                  submissionId:
                    type: string
                    description: The ID that DRadar assigned to the accepted upload.
                  grading:
                    properties:
                      openedAt:
                        description: The start of the time window in which requests are allowed.
                        format: date-time
                        type: string
                      used:
                        description: The total number of requests. Each is counted before it is sent.
                        type: integer
                      forgiven:
                        description: The value of `used` when the user last retried. Only later requests count toward the
                          limit.
                        type: integer
                      notBefore:
                        format: date-time
                        type: string
                        description: The earliest time for the next request.
                    required: *id001
                    type: object
                    description: The grade queries made, counted against the run's `spec.budgets`.
                  gradingState:
                    type: string
                    description: The last grading state that DRadar reported.
                type: object
                description: The state of the capture, upload and grading. Set only for a task of a DRadarRun.
              trial:
                properties:
                  image:
                    type: string
                    description: The image that ran, by digest.
                  resources:
                    type: string
                    description: The resource requests and limits of the task container.
                  usage:
                    description: The requests and tokens that the model gateway counted. Absent if the task used no model,
                      or if the counts were lost with the Pod.
                    properties:
                      requests:
                        description: The number of requests forwarded to the provider. Each is counted before it is sent.
                        type: integer
                      answered:
                        description: The number of requests that the provider answered successfully.
                        type: integer
                      unmetered:
                        description: The number of requests that may have been billed but reported no usage. The token counts
                          exclude them.
                        type: integer
                      overBudget:
                        description: The number of requests that the gateway rejected because the request budget was exhausted.
                        type: integer
                      throttled:
                        description: The number of requests that the provider rejected because of a rate limit.
                        type: integer
                      inputTokens:
                        type: integer
                        description: All input tokens, including cache reads and cache writes.
                      cacheReadTokens:
                        type: integer
                        description: Input tokens read from the provider's prompt cache.
                      cacheWriteTokens:
                        type: integer
                        description: Input tokens written to the provider's prompt cache.
                      outputTokens:
                        type: integer
                        description: All output tokens, including reasoning tokens.
                      firstCacheReadTokens:
                        type: integer
                        description: Cache reads of the first metered request. A positive value means that an earlier trial
                          warmed the cache.
                    type: object
                  costUsd:
                    type: number
                    description: The cost in US dollars of the requests for which the provider reported usage. Absent if unknown.
                  rewards:
                    additionalProperties:
                      type: number
                    type: object
                    description: The rewards that the verifier wrote, by name.
                  traffic:
                    additionalProperties:
                      properties:
                        refused:
                          description: The first hosts that the egress proxy denied or could not connect to. The evidence
                            lists all of them.
                          items:
                            type: string
                          type: array
                        reached:
                          description: The hosts that were connected to. Recorded only if `egress.audit` is set.
                          items:
                            type: string
                          type: array
                        proxyWasAway:
                          type: boolean
                          description: Whether the egress proxy was unreachable for a request that the policy might have allowed.
                      type: object
                    description: 'The traffic through the egress proxy, by phase: `setup`, `agent` or `verifier`.'
                    type: object
                  setupSeconds:
                    type: number
                    description: The duration of the setup commands. It excludes waiting for a node, an image or a concurrency
                      slot.
                  collectSeconds:
                    type: number
                    description: The duration of the commands that run between the agent and the verifier.
                  verifierStartedAt:
                    format: date-time
                    type: string
                    description: When the verifier started.
                  verifierSeconds:
                    type: number
                    description: The duration of the verifier.
                type: object
                description: The measured usage, cost, rewards and durations. Set only for a task of a DRadarEval or a DRadarEvolution.
            type: object
            x-kubernetes-validations:
            - message: gate.podUid and gate.container cannot change once they are set
              rule: '!has(oldSelf.gate) || (has(self.gate) && self.gate.podUid == oldSelf.gate.podUid && self.gate.container
                == oldSelf.gate.container)'
            description: The observed state of the task.
        required:
        - spec
        type: object
