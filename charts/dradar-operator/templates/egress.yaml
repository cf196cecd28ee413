{{- with $image := include "dradar.optionalImage" (list . "toolbox") }}
{{- $name := printf "%s-egress" (include "dradar.fullname" $) }}
{{- $selector := dict "app.kubernetes.io/name" "dradar-egress" "app.kubernetes.io/instance" $.Release.Name }}
{{- $labels := merge (dict) $selector (include "dradar.labels" $ | fromYaml) }}
{{- $metadata := dict "name" $name "namespace" $.Release.Namespace "labels" $labels }}
{{- $settings := dict "extra.conf" (printf "%s\n" ($.Values.egress.extraConfig | default "")) "extra-ca.pem" ($.Values.egress.extraCa | default "") }}
{{- $container := merge (dict "image" $image) (pick (include "dradar.containerSpec" $ | fromYaml) "securityContext") (pick $.Values.egress "resources") }}
apiVersion: v1
kind: ConfigMap
metadata: {{- toYaml $metadata | nindent 2 }}
data: {{- toYaml $settings | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ $.Values.egress.replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      # A restart closes open connections, so these labels and annotations omit the chart's version and the operator's settings.
      labels: {{- toYaml $selector | nindent 8 }}
      annotations:
        checksum/settings: {{ toJson $settings | sha256sum }}
    spec:
      {{- /* The proxy must not use the operator's service account, which may have a cloud identity. */}}
      {{- omit (include "dradar.podSpec" $ | fromYaml) "serviceAccountName" | toYaml | nindent 6 }}
      automountServiceAccountToken: false
      initContainers:
        - name: prepare
          {{- toYaml $container | nindent 10 }}
          command: [python3, -m, dradar_operator.egress.prepare, /etc/dradar/tls/tls.key, /etc/dradar/egress, /run/egress]
          volumeMounts:
            - {name: tls, mountPath: /etc/dradar/tls, readOnly: true}
            - {name: settings, mountPath: /etc/dradar/egress, readOnly: true}
            - {name: prepared, mountPath: /run/egress}
      containers:
        - name: squid
          {{- toYaml $container | nindent 10 }}
          command: [/usr/sbin/squid, -N, -d1, -f, /run/egress/squid.conf]
          ports:
            - {name: proxy, containerPort: 3128}
          startupProbe:
            tcpSocket: {port: proxy}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            tcpSocket: {port: proxy}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: proxy}
            timeoutSeconds: 10
            periodSeconds: 20
          volumeMounts:
            - {name: settings, mountPath: /etc/dradar/egress, readOnly: true}
            - {name: prepared, mountPath: /run/egress, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ $.Values.operator.tlsSecret | default (include "dradar.fullname" $) }}
            items: [{key: tls.key, path: tls.key}]
            defaultMode: 0440
        - name: settings
          configMap:
            name: {{ $name }}
        - name: prepared
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
---
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: proxy, port: 3128, targetPort: proxy}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $.Values.network.isolate }}, Egress{{ end }}]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: dradar.dev/task, operator: Exists}]
      ports: [{protocol: TCP, port: 3128}]
  {{- with $network := $.Values.network }}
  {{- if .isolate }}
  egress:
    - to:
        {{- range $allAddresses := list "0.0.0.0/0" "::/0" }}
        {{- $blockedCidrs := list }}
        {{- range $network.blockedCidrs }}
        {{- if eq (contains ":" .) (contains ":" $allAddresses) }}
        {{- $blockedCidrs = append $blockedCidrs . }}
        {{- end }}
        {{- end }}
        - ipBlock: {cidr: {{ quote $allAddresses }}, except: {{ toJson $blockedCidrs }}}
        {{- end }}
    {{- /* A rule with no peers would allow every address. */}}
    {{- with .dns }}
    - to: {{ toJson . }}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- end }}
    {{- range .extraEgress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
