images:
  # The registry that `hack/images --registry` pushed the images to. Required, unless `images.operator`,
  # `images.sidecar` and `images.codex` are all set.
  registry: ""
  # The tag of all images. Default: the chart's appVersion.
  tag: ""
  # The full reference of the operator's image, which overrides `registry` and `tag`. Any image can be overridden in the
  # same way, with the name of its directory in images/ as the key.
  operator: ""
  # The image of the sidecar, the trusted container in every task Pod.
  sidecar: ""
  # The toolkit image that contains the Codex CLI.
  codex: ""
  # The image of the egress proxy and of the Pods that fetch Git sources. Evaluations and evolutions require it.
  toolbox: ""
  # The image with the embedding model for selecting an evolution's coreset. Not needed if `spec.coreset.embeddings` is
  # set.
  embedder: ""
  # The names of image pull Secrets for the chart's Pods. Task Pods use the campaign's `spec.pod.imagePullSecrets`.
  pullSecrets: []

dradar:
  # The base URL of DRadar's API.
  apiUrl: https://api.codexradar.com
  # The base URL of DRadar's website, which serves the skill document (the benchmark's instructions).
  siteUrl: https://deng.codexradar.com
  # PEM certificates to trust for the API and the website, in addition to the system's.
  extraCa: ""
  # Values for placeholders in the command templates of DRadar's helper program. Variables such as {project_dir} are
  # substituted. Set `placeholders`, `fields` or `calls` when a task halts with ContractUnmet; the message names the
  # key.
  placeholders: {}
  # Values for fields of the documents sent to DRadar, such as `metadata.client`. A value is a literal, or a variable
  # such as "{task.task_id}".
  fields: {}
  # Command templates that replace DRadar's, keyed by the name of the helper call, such as `capture`.
  calls: {}

# The namespaces that the operator watches and has permissions in. An empty list means all namespaces.
watchNamespaces: []

# Limits on the number of running agents; null means unlimited. A change applies within seconds, needs no restart, and
# does not stop running agents.
limits:
  # The limit for the whole cluster.
  agents: null
  # The default limit for each namespace.
  agentsPerNamespace: null
  # Limits by namespace name, which override `agentsPerNamespace`.
  namespaces: {}

# The NetworkPolicy of task Pods. It denies all ingress, and allows egress only to the internet, DNS and the operator.
network:
  # Whether to create the NetworkPolicy. Pods whose campaign restricts egress get a policy regardless.
  isolate: true
  # Whether to delay each agent until a probe from its Pod shows that the policy is enforced.
  requireEnforcement: true
  # The address ranges that task Pods must not connect to. Add your Pod, Service and node ranges if they are not private
  # ranges.
  blockedCidrs:
    - 10.0.0.0/8
    - 172.16.0.0/12
    - 192.168.0.0/16
    - 100.64.0.0/10
    - 169.254.0.0/16
    - 168.63.129.16/32  # Azure's host agent
    - fc00::/7
    - fe80::/10
  # The NetworkPolicy peers that task Pods may query on port 53. For a node-local DNS cache, add its address as an
  # ipBlock.
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}
  # Additional NetworkPolicy egress rules, for example for a proxy or a package mirror.
  extraEgress: []

# The egress proxy (Squid), which carries all outbound traffic of tasks with restricted egress. The `network` values
# limit what the proxy itself can connect to.
egress:
  # The number of proxy Pods.
  replicas: 1
  # The resources of each proxy Pod.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # PEM certificates to trust for package indexes, in addition to the system's.
  extraCa: ""
  # Additional lines for Squid's configuration, for example for a parent proxy.
  extraConfig: ""

metrics:
  # Whether to create a ServiceMonitor. Requires the Prometheus operator's CRDs.
  serviceMonitor: false
  # Whether to create a PrometheusRule with alerts. Requires the Prometheus operator's CRDs.
  alertRules: false
  # Labels to add to the ServiceMonitor and the PrometheusRule, if your Prometheus selects them by label.
  labels: {}

evidence:
  # The size of the PersistentVolumeClaim for the evidence: the logs and results of all tasks. Uninstalling the chart
  # does not delete the claim.
  size: 50Gi
  # The claim's StorageClass. Default: the cluster's default class.
  storageClassName: ""
  # The name of an existing PersistentVolumeClaim to use instead of creating one.
  existingClaim: ""
  # An S3-compatible store. If `bucket` is set, the evidence is stored there and no claim is created.
  s3:
    # The bucket's name.
    bucket: ""
    # The prefix of every object key.
    prefix: ""
    # The URL of the S3 endpoint. Default: AWS.
    endpoint: ""
    # The bucket's region.
    region: ""
    # PEM certificates to trust for the endpoint, in addition to the system's.
    extraCa: ""
    # The name of a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. If empty, workload identity is used.
    credentialsSecret: ""

operator:
  # The resources of the operator's container.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  # The node selector of the operator's Pod and the egress proxy's Pods.
  nodeSelector: {}
  # The tolerations of the operator's Pod and the egress proxy's Pods.
  tolerations: []
  # The affinity rules of the operator's Pod and the egress proxy's Pods.
  affinity: {}
  # The PriorityClass of the operator's Pod and the egress proxy's Pods.
  priorityClassName: ""
  # The name of a Secret with ca.crt, tls.crt and tls.key, valid for SERVICE.NAMESPACE.svc. Set it if the chart is
  # rendered without cluster access, as Argo CD does: each render would otherwise generate a new CA, which running Pods
  # do not trust.
  tlsSecret: ""
  # Annotations for the operator's service account, for example for workload identity.
  serviceAccountAnnotations: {}
  # Additional environment variables, such as HTTPS_PROXY. Requests to the Kubernetes API server never use a proxy.
  env: {}

taskPods:
  # The default resources of the task container. A campaign's `spec.pod.resources` overrides them, entry by entry.
  resources:
    requests: {cpu: "2", memory: 6Gi, ephemeral-storage: 12Gi}
    limits: {memory: 8Gi}
  # The resources of the sidecar container.
  sidecarResources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
  # The termination grace period, in which an evicted Pod stops its agent and stores the result.
  graceSeconds: 300
  # How long a finished Pod waits for the operator to fetch its result. The kubelet then terminates the Pod, and the
  # result is lost.
  resultWaitSeconds: 21600
  # Whether to protect a Pod from eviction by node drains and autoscalers while its agent runs.
  shield: true
  # Maps a prefix of a task image's name to its replacement. The image's digest is unchanged.
  registryMirrors: {}
  # Environment variables for the task container and the sidecar, such as HTTPS_PROXY. The agent can read them.
  env: {}
  # Whether to mount toolkit images as image volumes instead of copying them. Requires Kubernetes 1.35 and a container
  # runtime that supports image volumes.
  imageVolumes: false
  # How the `gpus` and `gpu_types` settings of a task.toml map to this cluster.
  gpus:
    # The extended resource that `gpus` requests.
    resource: nvidia.com/gpu
    # The node label that `gpu_types` is matched against.
    typeLabel: nvidia.com/gpu.product
    # Maps a GPU type in a task to values of that label, such as `H100: [NVIDIA-H100-80GB-HBM3]`. An unlisted type is
    # matched by its own name.
    types: {}

# Settings for the built-in harnesses `codex` and `codex-toolkit`.
codex:
  # The content of Codex's config.toml in a DRadarRun. DRadar expects Codex's defaults, so use it only to route requests
  # through your own model endpoint.
  config: ""
  # Environment variables for the install script and Codex, such as npm_config_registry.
  env: {}
  # The URL of a directory with Node's archives and SHASUMS256.txt, used if an image has no Node and its package manager
  # cannot install it. The default is Node 24, because Node 26 needs libatomic, which slim images lack and a non-root
  # user cannot install.
  nodeUrl: https://nodejs.org/dist/latest-v24.x
