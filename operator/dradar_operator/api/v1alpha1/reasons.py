"""The `Reason` enum: every cause that the operator records in a condition, a fault or an attempt."""

from enum import StrEnum


class Reason(StrEnum):
    """A machine-readable cause. The values are stored in resources and evidence, and must not change.

    A member is grouped by its main use, though some occur in several conditions. Fields that store a reason have
    type `str`, because the kubelet's reasons pass through them and a condition that is false has `Not<Type>`.
    """

    # Blocked: a Secret, a harness or another input is missing or unusable.
    SECRET_MISSING = "SecretMissing"
    SECRET_MALFORMED = "SecretMalformed"
    LOGIN_EXPIRING = "LoginExpiring"
    UNKNOWN_HARNESS = "UnknownHarness"
    UNFIT_HARNESS = "UnfitHarness"
    INPUTS_MISSING = "InputsMissing"
    PRICES_MISSING = "PricesMissing"
    AWAITING_UPLOAD = "AwaitingUpload"

    # Blocked: the campaign is paused, or a limit allows no further agent.
    SUSPENDED = "Suspended"
    SPENDING_CAP = "SpendingCap"
    USAGE_LIMIT = "UsageLimit"
    AWAITING_NEW_TASK = "AwaitingNewTask"
    QUOTA_EXCEEDED = "QuotaExceeded"
    AGENT_LIMIT = "AgentLimit"
    QUEUED = "Queued"
    THROTTLED = "Throttled"

    # Blocked: the task or its Pod cannot be created or started.
    IMAGE_PULL_FAILED = "ImagePullFailed"
    IMAGE_INSPECTION_FAILED = "ImageInspectionFailed"
    UNSCHEDULABLE = "Unschedulable"
    POD_REFUSED = "PodRefused"
    TASK_REFUSED = "TaskRefused"
    NAME_TAKEN = "NameTaken"
    CAMPAIGN_GONE = "CampaignGone"

    # Blocked: a fault of the installation, which the cluster admin must fix.
    NETWORK_NOT_ISOLATED = "NetworkNotIsolated"
    SIDECAR_UNREACHABLE = "SidecarUnreachable"
    SIDECAR_FAILED = "SidecarFailed"
    EGRESS_PROXY_UNREACHABLE = "EgressProxyUnreachable"
    SERVICE_UNKNOWN = "ServiceUnknown"
    EVIDENCE_STORE_FAILED = "EvidenceStoreFailed"
    REQUEST_REFUSED = "RequestRefused"
    SAFEGUARD_REFUSED = "SafeguardRefused"
    TOOLBOX_MISSING = "ToolboxMissing"
    EMBEDDER_MISSING = "EmbedderMissing"
    EVIDENCE_MISSING = "EvidenceMissing"
    INTERNAL_ERROR = "InternalError"

    # A halted campaign: the spec is invalid, and editing it clears the condition.
    UNKNOWN_MODEL = "UnknownModel"
    UNKNOWN_EFFORT = "UnknownEffort"
    UNKNOWN_LIBRARY = "UnknownLibrary"
    SOURCE_UNAVAILABLE = "SourceUnavailable"
    SOURCE_UNUSABLE = "SourceUnusable"
    TASKS_UNUSABLE = "TasksUnusable"
    BAD_HOST = "BadHost"
    ARM_REPEATED = "ArmRepeated"
    TOO_MANY_TRIALS = "TooManyTrials"

    # A halted campaign of any kind: the `resume` action clears the condition.
    STOPPED = "Stopped"
    REPEATED_FAILURE = "RepeatedFailure"
    TOO_MANY_UNSTARTED_TASKS = "TooManyUnstartedTasks"
    QUOTA_EXHAUSTED = "QuotaExhausted"
    LOGIN_REJECTED = "LoginRejected"
    MODEL_UNKNOWN = "ModelUnknown"
    USAGE_UNREPORTED = "UsageUnreported"

    # A halted DRadarRun: DRadar supplies no usable task.
    IDENTITY_REFUSED = "IdentityRefused"
    BENCHMARK_NOT_OFFERED = "BenchmarkNotOffered"
    DRADAR_UNREACHABLE = "DRadarUnreachable"
    RECOMMENDATION_FAILED = "RecommendationFailed"
    SKILL_UNVERIFIED = "SkillUnverified"
    LIBRARY_UNAVAILABLE = "LibraryUnavailable"
    NEW_WORK_DISABLED = "NewWorkDisabled"
    TASK_NOT_QUALIFIED = "TaskNotQualified"
    ONLY_REPEATS_RECOMMENDED = "OnlyRepeatsRecommended"
    HELPER_UNVERIFIED = "HelperUnverified"
    CONTRACT_UNMET = "ContractUnmet"

    # A halted DRadarEvolution: coreset selection failed.
    EMBEDDING_FAILED = "EmbeddingFailed"
    NO_CORESET = "NoCoreset"

    # A halted task of any campaign: its Pod, container or harness failed.
    AGENT_SETUP_FAILED = "AgentSetupFailed"
    POD_LOST = "PodLost"
    POD_DELETED = "PodDeleted"
    EVICTED = "Evicted"
    PODS_KEEP_VANISHING = "PodsKeepVanishing"
    POD_EXPIRED = "PodExpired"
    OUT_OF_MEMORY = "OutOfMemory"
    CONTAINER_FAILED = "ContainerFailed"
    EXIT_UNCONFIRMED = "ExitUnconfirmed"

    # A halted task of a DRadarRun: preparation, capture, upload or grading failed.
    IMAGE_UNFIT = "ImageUnfit"
    CA_PREFLIGHT_FAILED = "CaPreflightFailed"
    BIND_AUTH_FAILED = "BindAuthFailed"
    INPUTS_UNUSABLE = "InputsUnusable"
    CAPTURE_FAILED = "CaptureFailed"
    CREDENTIAL_IN_OUTPUT = "CredentialInOutput"
    BUNDLE_TOO_LARGE = "BundleTooLarge"
    PROGRESS_MISMATCH = "ProgressMismatch"
    UPLOAD_DEFERRED = "UploadDeferred"
    UPLOAD_UNCONFIRMED = "UploadUnconfirmed"
    ADAPTER_UNAVAILABLE = "AdapterUnavailable"
    UPLOAD_REJECTED = "UploadRejected"
    UPLOAD_CONFLICT = "UploadConflict"
    GRADE_UNKNOWN = "GradeUnknown"
    NOT_A_RADAR_TASK = "NotARadarTask"
    DELETED = "Deleted"

    # An invalid attempt of a DRadarEval or DRadarEvolution: it has no score.
    TASK_SETUP_FAILED = "TaskSetupFailed"
    HEALTHCHECK_FAILED = "HealthcheckFailed"
    PREFLIGHT_FAILED = "PreflightFailed"
    UTILITY_TASK_FAILED = "ChoreFailed"
    MODEL_UNAVAILABLE = "ModelUnavailable"
    MODEL_THROTTLED = "ModelThrottled"
    BUDGET_CUT_SHORT = "BudgetCutShort"
    MODEL_UNUSED = "ModelUnused"
    EGRESS_PROXY_FAILED = "EgressProxyFailed"
    COLLECT_FAILED = "CollectFailed"
    VERIFIER_TIMED_OUT = "VerifierTimedOut"
    REWARD_MISSING = "RewardMissing"
    REWARD_UNREADABLE = "RewardUnreadable"
    REPLY_INVALID = "ReplyInvalid"
    CAMPAIGN_STOPPED = "CampaignStopped"
    LOST = "Lost"

    # A complete campaign.
    ALL_SCORED = "AllScored"
    NOT_ALL_SCORED = "NotAllScored"
    LIBRARY_EXHAUSTED = "LibraryExhausted"
    GUIDANCE_CHANGED = "GuidanceChanged"
    GUIDANCE_KEPT = "GuidanceKept"
    NOTHING_JUDGED = "NothingJudged"

    # A complete task.
    GRADED = "Graded"
    GRADE_PENDING = "GradePending"
    NOT_GRADED = "NotGraded"
    GRADED_WITHOUT_SCORE = "GradedWithoutScore"
    PASSED = "Passed"
    FAILED = "Failed"
    DONE = "Done"
    WITHDRAWN = "Withdrawn"
