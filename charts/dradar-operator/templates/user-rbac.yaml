{{- $name := include "dradar.fullname" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}-view
  labels: {{- include "dradar.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [dradar.dev]
    resources: [dradarruns, dradarevals, dradarevolutions, dradartasks, dradarharnesses]
    verbs: [get, list, watch]
---
# A campaign can use any Secret of its namespace, so this role aggregates only to roles that can already read Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}-edit
  labels: {{- include "dradar.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [dradar.dev]
    resources: [dradarruns, dradarevals, dradarevolutions, dradarharnesses, dradarruns/scale, dradarevals/scale, dradarevolutions/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [dradar.dev], resources: [dradartasks], verbs: [get, list, watch, patch, delete, deletecollection]}
---
# Any authenticated user may connect to the evidence port. Reading evidence requires the campaign's ticket, which only
# users who can read the campaign can obtain.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "dradar.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:{{ $name }}:evidence"], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "dradar.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# `kubectl dradar` reads this role's annotation to find the operator, and reads the CRDs to check that they match its version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}-discovery
  labels: {{- include "dradar.labels" . | nindent 4 }}
  annotations:
    dradar.dev/service: {{ .Release.Namespace }}/{{ $name }}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [{{ .Chart.Name }}-discovery], verbs: [get]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [dradarruns.dradar.dev, dradarevals.dradar.dev, dradarevolutions.dradar.dev, dradartasks.dradar.dev, dradarharnesses.dradar.dev]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Chart.Name }}-discovery
  labels: {{- include "dradar.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Chart.Name }}-discovery}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
