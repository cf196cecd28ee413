{{- /* Cluster-scoped names omit the release name, so Helm rejects a second operator that would reconcile the same campaigns. */}}
{{- $name := include "dradar.fullname" . }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "dradar.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.operator.serviceAccountAnnotations }}
---
# The operator's permissions in each namespace that it watches.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}
  labels: {{- include "dradar.labels" . | nindent 4 }}
rules:
  # patch is for the evidence ticket's annotation, and delete for ttlSecondsAfterFinished.
  - {apiGroups: [dradar.dev], resources: [dradarruns, dradarevals, dradarevolutions], verbs: [get, list, watch, patch, delete]}
  # patch is for the finalizer.
  - {apiGroups: [dradar.dev], resources: [dradartasks], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [dradar.dev], resources: [dradarruns/status, dradarevals/status, dradarevolutions/status, dradartasks/status], verbs: [update]}
  - {apiGroups: [dradar.dev], resources: [dradarharnesses], verbs: [get]}
  # patch is for the label that protects a running agent's Pod from eviction.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [dradar-tasks, dradar-confined]
    verbs: [create, patch]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], resourceNames: [dradar-tasks], verbs: [create, patch]}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty $namespace | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  name: {{ $.Chart.Name }}-tasks
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "dradar.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Chart.Name }}}
subjects: {{ $subjects }}
{{- end }}
---
# The operator authenticates each sidecar by its Pod-bound service account token.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}-token-review
  labels: {{- include "dradar.labels" . | nindent 4 }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Chart.Name }}-token-review
  labels: {{- include "dradar.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Chart.Name }}-token-review}
subjects: {{ $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-settings
  namespace: {{ .Release.Namespace }}
  labels: {{- include "dradar.labels" . | nindent 4 }}
rules:
  - {apiGroups: [dradar.dev], resources: [dradarharnesses], verbs: [get, list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-limits], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-settings
  namespace: {{ .Release.Namespace }}
  labels: {{- include "dradar.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-settings}
subjects: {{ $subjects }}
